package embed_test

import (
	"context"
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

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const timeout = client.DefaultSessionTimeout

var quiet = slog.New(slog.DiscardHandler)

// onCluster runs a scenario on fake time. Its context ends so that a hang fails.
func onCluster(t *testing.T, voters int, scenario func(*testing.T, context.Context, *embedtest.Cluster), opts ...embedtest.Option) {
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, voters, opts...)
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		t.Cleanup(cancel)
		scenario(t, ctx, cluster)
	})
}

// roles names the nodes of a cluster of three.
func roles(cluster *embedtest.Cluster) (leader, follower, third int) {
	leader = cluster.Leader()
	return leader, leader%3 + 1, (leader+1)%3 + 1
}

// onLeaderAndFollower runs a scenario once with each as its subject.
func onLeaderAndFollower(t *testing.T, scenario func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster, subject, other int)) {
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

// present reads linearizably.
func present(t *testing.T, ctx context.Context, c *client.Client, path string, opts ...client.ReadOption) bool {
	t.Helper()
	_, exists, err := c.Exists(ctx, path, append(opts, client.Linearizable)...)
	require.NoError(t, err)
	return exists
}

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

// A tally makes sequential nodes, whose names show a write that was lost, repeated
// or out of order.
type tally struct {
	client  *client.Client
	parent  string
	creates []*client.Pending[string]
}

func newTally(t *testing.T, ctx context.Context, c *client.Client) *tally {
	parent := fmt.Sprintf("/%x", c.SessionID())
	mustCreate(t, ctx, c, parent)
	return &tally{client: c, parent: parent}
}

// add sends a write each millisecond, without waiting for them.
func (y *tally) add(ctx context.Context, writes int) {
	for range writes {
		y.creates = append(y.creates, y.client.CreateAsync(ctx, y.parent+"/", nil, client.Sequential))
		time.Sleep(time.Millisecond)
	}
}

func (y *tally) verify(t *testing.T, ctx context.Context, reader *client.Client) {
	t.Helper()
	for i, create := range y.creates {
		path, err := create.Wait(ctx)
		require.NoError(t, err)
		require.Equal(t, fmt.Sprintf("%s/%010d", y.parent, i), path)
	}
	names, _, err := reader.Children(ctx, y.parent, client.Linearizable)
	require.NoError(t, err)
	require.Len(t, names, len(y.creates))
}
