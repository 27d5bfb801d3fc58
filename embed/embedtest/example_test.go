package embedtest_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed/embedtest"
)

func holderStopsBeforeItsLockIsFree(t *testing.T) {
	cluster := embedtest.NewCluster(t, 3)
	holder, other := cluster.Connect(1), cluster.Connect(2)
	if _, err := holder.Create(t.Context(), "/lock", nil, client.Ephemeral); err != nil {
		t.Fatal(err)
	}
	holding := holder.Context()

	cluster.Isolate(1)
	time.Sleep(2 * holder.SessionTimeout()) // takes no real time

	if _, err := other.Create(t.Context(), "/lock", nil, client.Ephemeral); err != nil {
		t.Fatal(err)
	}
	if holding.Err() == nil {
		t.Fatal("two clients hold the lock")
	}
}

func Example() {
	// In your own file, this is func TestLock.
	_ = func(t *testing.T) { synctest.Test(t, holderStopsBeforeItsLockIsFree) }
}
