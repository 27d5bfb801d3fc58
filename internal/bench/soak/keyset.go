package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/tree"
)

// A keySet is a set of znodes with a single writer, so their versions show whether a write was lost or applied
// twice.
type keySet struct {
	value []byte
	batch int // the number of writes in one step
	keys  []key
}

type key struct {
	path string
	// acked is the last version that was acknowledged, and sent is the number of writes sent. The znode's version
	// must lie between them, inclusive.
	acked, sent int32
}

func newKeySet(dir string, keys, size, batch int) *keySet {
	s := &keySet{value: make([]byte, size), batch: batch}
	for i := range keys {
		s.keys = append(s.keys, key{path: dir + "/" + strconv.Itoa(i)})
	}
	return s
}

// check returns an error if version is below minVersion, or above the number of writes sent.
func (k *key) check(version, minVersion int32) error {
	if version < minVersion || version > k.sent {
		return fmt.Errorf("%q has version %d, after %d writes and the acknowledgement of version %d",
			k.path, version, k.sent, k.acked)
	}
	return nil
}

func (s *keySet) create(ctx context.Context, c *client.Client) error {
	for _, k := range s.keys {
		if _, err := c.Create(ctx, k.path, s.value, client.Parents); err != nil {
			return err
		}
	}
	return nil
}

// write is a step that sets a batch of random keys, and then reads one of them back.
func (s *keySet) write(ctx context.Context, c *client.Client, _ string) error {
	keys, writes := make([]*key, s.batch), make([]*client.Pending[tree.Stat], s.batch)
	for i := range keys {
		keys[i] = &s.keys[rand.IntN(len(s.keys))]
		keys[i].sent++
		writes[i] = c.SetAsync(ctx, keys[i].path, s.value, tree.AnyVersion)
	}
	for i, k := range keys {
		stat, err := writes[i].Wait(ctx)
		if interrupted(ctx, err) {
			continue
		}
		if err != nil {
			return err
		}
		if err := k.check(stat.Version, k.acked+1); err != nil {
			return err
		}
		k.acked = stat.Version
	}
	return s.read(ctx, c, keys[0])
}

func (s *keySet) read(ctx context.Context, c *client.Client, k *key) error {
	data, stat, err := c.Get(ctx, k.path, client.Linearizable)
	if err != nil {
		return err
	}
	if len(data) != len(s.value) {
		return fmt.Errorf("%q has %d bytes of %d", k.path, len(data), len(s.value))
	}
	return k.check(stat.Version, k.acked)
}

func (s *keySet) verify(ctx context.Context, c *client.Client) error {
	for i := range s.keys {
		if err := s.read(ctx, c, &s.keys[i]); err != nil {
			return err
		}
	}
	return nil
}
