package zab_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"log/slog"
	"sync/atomic"

	"github.com/zooid/zooid/transport"
	"github.com/zooid/zooid/txnlog"
	"github.com/zooid/zooid/zab"
)

// A tally counts the bytes of every record.
type tally struct{ atomic.Uint64 }

func (t *tally) Apply(batch []txnlog.Record) error {
	for _, r := range batch {
		t.Add(uint64(len(r.Data)))
	}
	return nil
}

func (t *tally) Snapshot() io.WriterTo {
	return bytes.NewReader(binary.BigEndian.AppendUint64(nil, t.Load()))
}

func (t *tally) Restore(r io.Reader) error {
	var n uint64
	err := binary.Read(r, binary.BigEndian, &n)
	t.Store(n)
	return err
}

func (t *tally) Digest() uint64 { return t.Load() }

func Example() {
	ctx, network, peers := context.Background(), transport.NewNetwork(), map[int]string{1: "a", 2: "b", 3: "c"}
	nodes, tallies := map[int]*zab.Replicator{}, map[int]*tally{}
	for id, name := range peers {
		tallies[id] = &tally{}
		cfg := zab.Config{ID: id, Peers: peers, Transport: network.Host(name), FS: txnlog.NewMemFS(), Logger: slog.New(slog.DiscardHandler)}
		node, err := zab.Start(cfg, tallies[id])
		if err != nil {
			log.Panic(err)
		}
		defer node.Close()
		nodes[id] = node
	}

	if err := nodes[1].Commit(ctx, []byte("hello")); err != nil {
		log.Panic(err)
	}
	if err := nodes[2].Sync(ctx); err != nil {
		log.Panic(err)
	}
	fmt.Println(tallies[2].Load())
	// Output: 5
}
