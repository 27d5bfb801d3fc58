//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHTTPAddressServesProbesAndMetricsAndLogsNoRequest(t *testing.T) {
	s := start(t, newHome(t, map[string]string{"zoo.cfg": standalone + "zooid.httpAddress=127.0.0.1:0"}), "serve", "zoo.cfg")
	addr, _ := s.await(t, `msg="serving HTTP" addr=`)
	c := dial(t, s.clientAddr(t))
	_, err := c.Create(bounded(t), "/a", nil)
	require.NoError(t, err)
	for path, want := range map[string]string{
		"/": "200 <!doctype html>", "/live": "200 ok", "/ready": "200 ok", "/ready/": "404 ", "/safe-to-stop": "503 a majority is 1",
		"/status": `"sessions":1`, "/metrics": "\nzooid_sessions 1\n",
	} {
		reply, err := http.Get("http://" + addr + path)
		require.NoError(t, err)
		body, err := io.ReadAll(reply.Body)
		require.NoError(t, err)
		reply.Body.Close()
		assert.Contains(t, fmt.Sprintf("%d %s", reply.StatusCode, body), want, path)
	}
	require.NoError(t, c.Close())

	log := s.terminate(t)
	assert.Equal(t, strings.Count(log, `msg="serving `)+strings.Count(log, "leading"), strings.Count(log, "msg="), log)
}
