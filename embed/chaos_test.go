package embed_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed/embedtest"
)

func TestRandomFaultsLoseAndRepeatNoWrite(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			onCluster(t, 3, func(t *testing.T, ctx context.Context, cluster *embedtest.Cluster) {
				random := rand.New(rand.NewPCG(seed, 0))
				// The first node is never killed, so its client lives as the observer's does.
				tallies := []*tally{
					newTally(t, ctx, cluster.Connect(1, client.WithSessionTimeout(time.Minute))),
					newTally(t, ctx, cluster.Connect(4, client.WithSessionTimeout(time.Minute))),
				}
				for range 40 {
					id, mortal := 1+random.IntN(4), 2+random.IntN(2)
					switch random.IntN(8) {
					case 0:
						cluster.Isolate(id)
					case 1:
						cluster.Block(id, id%4+1)
					case 2:
						cluster.Restart(mortal)
					case 3:
						cluster.Stop(mortal)
						cluster.Restart(mortal)
					case 4:
						cluster.Delay(time.Duration(random.IntN(20))*time.Millisecond, id)
					case 5:
						cluster.Pause(id)
						time.Sleep(time.Duration(random.IntN(600)) * time.Millisecond)
						cluster.Resume(id)
					default:
						cluster.Heal()
					}
					time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
					for _, y := range tallies {
						y.add(ctx, 3)
						y.client.SyncAsync(ctx)
					}
				}
				cluster.Heal()
				cluster.Settle()
				for _, y := range tallies {
					y.verify(t, ctx, y.client)
				}
			}, embedtest.WithObservers(1))
		})
	}
}
