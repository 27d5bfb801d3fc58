//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/tree"
)

// A fleet is five hosts. Each can run a server with any list of voters.
type fleet struct {
	*testing.T
	homes, peerAddrs, clientAddrs map[int]string
	servers                       map[int]*server
	written                       []string // every write that was acknowledged
}

func newFleet(t *testing.T) *fleet {
	f := &fleet{
		T:           t,
		homes:       map[int]string{},
		peerAddrs:   map[int]string{},
		clientAddrs: map[int]string{},
		servers:     map[int]*server{},
	}
	for id := 1; id <= 5; id++ {
		f.homes[id] = t.TempDir()
		f.peerAddrs[id] = holdPort(t)
		f.clientAddrs[id] = holdPort(t)
	}
	return f
}

func (f *fleet) start(id int, voters ...int) {
	zooCfg := "dataDir=data\n"
	for _, v := range voters {
		zooCfg += fmt.Sprintf("server.%d=%s:3888;%s\n", v, f.peerAddrs[v], f.clientAddrs[v])
	}
	require.NoError(f, os.MkdirAll(filepath.Join(f.homes[id], "data"), 0o700))
	require.NoError(f, os.WriteFile(filepath.Join(f.homes[id], "data", "myid"), []byte(strconv.Itoa(id)), 0o600))
	require.NoError(f, os.WriteFile(filepath.Join(f.homes[id], "zoo.cfg"), []byte(zooCfg), 0o600))
	f.servers[id] = start(f.T, f.homes[id], "serve", "zoo.cfg")
}

func (f *fleet) awaitRole(id int) { f.servers[id].await(f.T, "msg=leading", "msg=following") }

func (f *fleet) restart(id int, voters ...int) {
	f.servers[id].terminate(f.T)
	f.start(id, voters...)
	f.awaitRole(id)
}

// keepWriting creates sequential znodes in the background until stop is called. stop fails the test if a
// write returned an error that tolerated rejects.
func (f *fleet) keepWriting(c *client.Client, tolerated func(error) bool) (stop func()) {
	ctx := bounded(f.T)
	ended := make(chan error)
	began := make(chan struct{})
	running, cancel := context.WithCancel(ctx)
	var written []string
	go func() {
		for running.Err() == nil {
			created, err := c.Create(ctx, "/entries/e-", nil, client.Sequential)
			if err != nil && !tolerated(err) {
				close(began)
				ended <- err
				return
			}
			if err == nil {
				written = append(written, path.Base(created))
			}
			select {
			case began <- struct{}{}:
			default:
			}
		}
		ended <- nil
	}()
	<-began
	return func() {
		<-began // wait for one more write, so that one follows the caller's step
		cancel()
		require.NoError(f, <-ended)
		f.written = append(f.written, written...)
	}
}

// whileWriting runs step while a client of the node stayer keeps writing. That client must see no error.
func (f *fleet) whileWriting(stayer int, step func()) {
	c := dial(f.T, f.clientAddrs[stayer])
	live := c.Context()
	stop := f.keepWriting(c, func(error) bool { return false })
	step()
	stop()
	require.NoError(f, live.Err())
	require.NoError(f, c.Close())
}

func (f *fleet) awaitVoters(c *client.Client, voters ...int) {
	for e, err := range c.Watch(bounded(f.T), tree.ConfigPath) {
		require.NoError(f, err)
		listed := strings.Count(string(e.Data), "server.") == len(voters)
		for _, id := range voters {
			listed = listed && strings.Contains(string(e.Data), fmt.Sprintf("server.%d=", id))
		}
		if listed {
			return
		}
	}
}

func TestResizingANewDiskAndARollingRestartLoseNoWriteAndNoSession(t *testing.T) {
	f := newFleet(t)
	ctx := bounded(t)
	f.start(1, 1)
	var everywhere []string
	for _, addr := range f.clientAddrs {
		everywhere = append(everywhere, addr)
	}
	roaming := dial(t, strings.Join(everywhere, ","), client.WithSessionTimeout(30*time.Second))
	defer roaming.Close()
	_, err := roaming.Create(ctx, "/entries/mine", nil, client.Ephemeral, client.Parents)
	require.NoError(t, err)
	stop := f.keepWriting(roaming, func(error) bool { return !roaming.State().Final() && ctx.Err() == nil })

	three, five, last := []int{1, 2, 3}, []int{1, 2, 3, 4, 5}, []int{3, 4, 5}
	f.start(2, three...)
	f.start(3, three...)
	f.restart(1, three...)
	f.awaitVoters(roaming, three...)
	f.awaitRole(2)
	f.awaitRole(3)

	for _, id := range []int{4, 5} {
		f.whileWriting(1, func() {
			f.start(id, five...)
			f.servers[id].await(t, `reason="it is not among the voters"`)
		})
	}
	for _, id := range three {
		f.whileWriting(4, func() { f.restart(id, five...) })
	}
	f.awaitVoters(roaming, five...)
	f.servers[5].await(t, `msg=voting node=5`)

	f.whileWriting(1, func() {
		f.servers[4].terminate(t)
		require.NoError(t, os.RemoveAll(filepath.Join(f.homes[4], "data")))
		f.start(4, five...)
		f.awaitRole(4)
	})

	for _, id := range last {
		f.whileWriting(1, func() { f.restart(id, last...) })
	}
	f.awaitVoters(roaming, last...) // this change needs the vote of node 4's new disk
	f.whileWriting(3, func() {
		f.servers[1].terminate(t)
		f.servers[2].terminate(t)
	})

	for i, id := range last {
		f.whileWriting(last[(i+1)%3], func() { f.restart(id, last...) })
	}

	stop()
	for _, id := range last {
		c := dial(t, f.clientAddrs[id])
		names, _, err := c.Children(ctx, "/entries", client.Linearizable)
		require.NoError(t, err)
		held := map[string]bool{}
		for _, name := range names {
			held[name] = true
		}
		for _, name := range append(f.written, "mine") {
			require.True(t, held[name], "node %d lacks %s", id, name)
		}
		require.NoError(t, c.Close())
	}
	t.Logf("%d writes", len(f.written))
}
