//go:build unix

package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// startWithHTTP starts a standalone server, and returns it with its HTTP address.
func startWithHTTP(t *testing.T) (*server, string) {
	home := newHome(t, map[string]string{"zoo.cfg": standalone + "zooid.httpAddress=127.0.0.1:0"})
	s := start(t, home, "serve", "zoo.cfg")
	addr, _ := s.await(t, `msg="serving HTTP" addr=`)
	return s, addr
}

func TestHTTPAddressServesHealthChecksAndMetricsAndLogsNoRequest(t *testing.T) {
	s, addr := startWithHTTP(t)
	c := dial(t, s.clientAddr(t))
	_, err := c.Create(bounded(t), "/a", nil)
	require.NoError(t, err)
	for path, want := range map[string]string{
		"/": "200 <!doctype html>", "/live": "200 ok", "/ready": "200 ok", "/ready/": "404 ",
		"/safe-to-stop": "503 a majority is 1",
		"/status":       `"sessions":1`, "/metrics": "\nzooid_sessions 1\n",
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
	expectedLines := strings.Count(log, `msg="serving `) + strings.Count(log, "leading")
	assert.Equal(t, expectedLines, strings.Count(log, "msg="), log)
}

func TestIdleHTTPConnectionsAreBoundedAndFailNoHealthCheck(t *testing.T) {
	_, addr := startWithHTTP(t)
	idle := make([]net.Conn, maxHTTPConns)
	for i := range idle {
		conn, err := net.Dial("tcp", addr)
		require.NoError(t, err)
		defer conn.Close()
		idle[i] = conn
	}
	reply, err := http.Get("http://" + addr + "/live")
	require.NoError(t, err)
	defer reply.Body.Close()
	assert.Equal(t, http.StatusOK, reply.StatusCode)

	// The oldest idle connection was closed to admit the request above. The second oldest is still open.
	for i, served := range []bool{false, true} {
		_, _ = io.WriteString(idle[i], "GET /live HTTP/1.0\r\n\r\n")
		answer, _ := io.ReadAll(idle[i])
		assert.Equal(t, served, len(answer) > 0)
	}
}
