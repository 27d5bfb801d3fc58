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
				// Node 1 and the observer, node 4, are never restarted, so their clients last for the whole test.
				sequences := []*sequenceWriter{
					newSequenceWriter(t, ctx, cluster.Connect(1, client.WithSessionTimeout(time.Minute))),
					newSequenceWriter(t, ctx, cluster.Connect(4, client.WithSessionTimeout(time.Minute))),
				}
				for range 40 {
					id, restartable := 1+random.IntN(4), 2+random.IntN(2)
					switch random.IntN(8) {
					case 0:
						cluster.Isolate(id)
					case 1:
						cluster.Block(id, id%4+1)
					case 2:
						cluster.Restart(restartable)
					case 3:
						cluster.Stop(restartable)
						cluster.Restart(restartable)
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
					for _, seq := range sequences {
						seq.add(ctx, 3)
						seq.client.SyncAsync(ctx)
					}
				}
				cluster.Heal()
				cluster.Settle()
				for _, seq := range sequences {
					seq.verify(t, ctx, seq.client)
				}
			}, embedtest.WithObservers(1))
		})
	}
}
