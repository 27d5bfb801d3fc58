package embed_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/embedtest"
)

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		longWait /= 2
	}
	goleak.VerifyTestMain(m)
}

const timeout = client.DefaultSessionTimeout

var quiet = slog.New(slog.DiscardHandler)

// onCluster runs a scenario on fake time. The scenario's context has a deadline, so that a hang fails the test.
func onCluster(
	t *testing.T,
	voters int,
	scenario func(*testing.T, context.Context, *embedtest.Cluster),
	opts ...embedtest.Option,
) {
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, voters, opts...)
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		t.Cleanup(cancel)
		scenario(t, ctx, cluster)
	})
}

// roles returns the ids of the leader and the two followers in a cluster of three.
func roles(cluster *embedtest.Cluster) (leader, follower, third int) {
	leader = cluster.Leader()
	return leader, leader%3 + 1, (leader+1)%3 + 1
}

// onLeaderAndFollower runs a scenario twice: once with the leader as its subject, and once with a follower. other is
// a follower that is not the subject.
func onLeaderAndFollower(
	t *testing.T,
	scenario func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster, subject, other int),
) {
	for _, role := range []string{"leader", "follower"} {
		t.Run(role, func(t *testing.T) {
			onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
				subject, follower, other := roles(cluster)
				if role == "follower" {
					subject = follower
				}
				scenario(t, ctx, cluster, subject, other)
			})
		})
	}
}

func start(t *testing.T, cfg embed.Config) *embed.Node {
	t.Helper()
	cfg.Logger = quiet
	node, err := embed.Start(cfg)
	require.NoError(t, err)
	t.Cleanup(func() { node.Close() })
	return node
}

func connect(t *testing.T, node *embed.Node, opts ...client.Option) *client.Client {
	t.Helper()
	c, err := node.Connect(t.Context(), opts...)
	require.NoError(t, err)
	return c
}

func mustCreate(t *testing.T, ctx context.Context, c *client.Client, path string, opts ...client.CreateOption) {
	t.Helper()
	_, err := c.Create(ctx, path, nil, opts...)
	require.NoError(t, err)
}

// znodeExists makes a linearizable check for a znode.
func znodeExists(t *testing.T, ctx context.Context, c *client.Client, path string, opts ...client.ReadOption) bool {
	t.Helper()
	_, exists, err := c.Exists(ctx, path, append(opts, client.Linearizable)...)
	require.NoError(t, err)
	return exists
}

// failureOf waits for an asynchronous call, and returns its error.
func failureOf[T any](ctx context.Context, p *client.Pending[T]) error {
	_, err := p.Wait(ctx)
	return err
}

func awaitState(t *testing.T, ctx context.Context, c *client.Client, want client.State) {
	t.Helper()
	for state := range c.States(ctx) {
		if state == want {
			return
		}
	}
	t.Fatalf("the client is %v, and was never %v", c.State(), want)
}

// A sequenceWriter creates sequential znodes. Their names reveal any write that was lost, repeated or reordered.
type sequenceWriter struct {
	client  *client.Client
	parent  string
	creates []*client.Pending[string]
}

func newSequenceWriter(t *testing.T, ctx context.Context, c *client.Client) *sequenceWriter {
	parent := fmt.Sprintf("/%x", c.SessionID())
	mustCreate(t, ctx, c, parent)
	return &sequenceWriter{client: c, parent: parent}
}

// add starts one write each millisecond, and does not wait for the results.
func (seq *sequenceWriter) add(ctx context.Context, writes int) {
	for range writes {
		seq.creates = append(seq.creates, seq.client.CreateAsync(ctx, seq.parent+"/", nil, client.Sequential))
		time.Sleep(time.Millisecond)
	}
}

// verify checks that every write succeeded exactly once and in order.
func (seq *sequenceWriter) verify(t *testing.T, ctx context.Context, reader *client.Client) {
	t.Helper()
	for i, create := range seq.creates {
		path, err := create.Wait(ctx)
		require.NoError(t, err)
		require.Equal(t, fmt.Sprintf("%s/%010d", seq.parent, i), path)
	}
	names, _, err := reader.Children(ctx, seq.parent, client.Linearizable)
	require.NoError(t, err)
	require.Len(t, names, len(seq.creates))
}
