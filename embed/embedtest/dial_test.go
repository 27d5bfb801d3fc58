package embedtest_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed/embedtest"
)

func TestDialledClientStartsAtItsNodeAndOutlivesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 3)
		c := cluster.Dial(1)
		_, _, err := c.Exists(t.Context(), "/never", new(client.OneShot))
		require.NoError(t, err)
		isolate, heal := func(id int) { cluster.Isolate(id) }, func(int) { cluster.Heal() }
		for i, fault := range []struct{ do, undo func(id int) }{
			{cluster.Crash, cluster.Restart}, {cluster.Stop, cluster.Restart}, {cluster.Pause, cluster.Resume}, {isolate, heal},
		} {
			id := i%3 + 1
			require.Equal(t, 1, cluster.Node(id).Status().Watches)
			fault.do(id)
			time.Sleep(c.SessionTimeout())
			write(t, c, "/", client.Sequential)
			fault.undo(id)
			cluster.Settle()
		}
	})
}

func TestClientThatIsCutOffIsSuspendedUntilHeal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 3)
		for _, cutOff := range []func(*client.Client){cluster.Disconnect, cluster.IsolateClient} {
			c := cluster.Dial(2)
			live := c.Context()
			cutOff(c)
			<-live.Done()
			cluster.Settle()
			require.Equal(t, client.Suspended, c.State())

			cluster.Heal()
			cluster.Settle()
			require.Equal(t, client.Reconnected, c.State())
		}
	})
}

func TestExpireSuspendsADialledClientAndEndsItsSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := embedtest.NewCluster(t, 3)
		cluster.Delay(30*time.Millisecond, cluster.Leader()%3+1)
		for id := 1; id <= 3; id++ {
			c := cluster.Dial(id, client.WithSessionTimeout(10*time.Minute))
			write(t, c, "/mine", client.Ephemeral)
			states := make(chan []client.State)
			go func() { states <- slices.Collect(c.States(t.Context())) }()
			synctest.Wait()

			cluster.Expire(c)
			require.Equal(t, []client.State{client.Connected, client.Suspended, client.Expired}, <-states)
			cluster.Settle()
			require.Zero(t, znodes(cluster, id))
		}
	})
}
