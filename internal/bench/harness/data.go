package harness

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"
)

const offsets = 1<<20 - 3 // a prime, so a key's values do not repeat soon

// dataset knows the last value written to each key. Values are slices of one
// random pool: free to make, incompressible, and different on every write.
// A key has one writer at a time, so its final value is known exactly.
type dataset struct {
	options *Options
	keys    []string
	last    [][]byte
	offset  []int
	pool    []byte
	retries atomic.Int64
}

func newDataset(o *Options, keys, maxSize int) *dataset {
	d := &dataset{
		options: o,
		keys:    make([]string, keys),
		last:    make([][]byte, keys),
		offset:  make([]int, keys),
		pool:    make([]byte, offsets+max(maxSize, smallValue)),
	}
	_, _ = rand.NewChaCha8([32]byte{}).Read(d.pool) // never fails
	for k := range d.keys {
		d.keys[k] = fmt.Sprintf("/key-%011d", k)
		d.offset[k] = k % offsets
	}
	return d
}

// next picks key k's next value.
func (d *dataset) next(k, size int) []byte {
	o := (d.offset[k] + 104729) % offsets
	d.offset[k] = o
	d.last[k] = d.pool[o : o+size : o+size]
	return d.last[k]
}

// put repeats one write until it is acknowledged.
func (d *dataset) put(e Ensemble, key string, value []byte) error {
	err := e.Put(key, value)
	if err == nil {
		return nil
	}
	for t := time.Now(); err != nil && time.Since(t) < d.options.Patience; {
		d.retries.Add(1)
		time.Sleep(time.Millisecond)
		err = e.Put(key, value)
	}
	return err
}

// putFirst writes one key, and so waits for a leader.
func (d *dataset) putFirst(e Ensemble) error { return d.put(e, d.keys[0], d.next(0, smallValue)) }

// load gives every key a small value on every replica. It passes copies, so that
// a store which keeps what it is given is charged for it in the heap workload.
func (d *dataset) load(e Ensemble) error {
	if err := d.putFirst(e); err != nil {
		return err
	}
	n := min(1024, len(d.keys))
	err := Parallel(n, func(c int) error {
		for k := c; k < len(d.keys); k += n {
			if err := d.put(e, strings.Clone(d.keys[k]), bytes.Clone(d.next(k, smallValue))); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return d.verify(e, noneDead)
}

const noneDead = -1

// verify waits until every live replica holds, byte for byte, the last value
// written to every key.
func (d *dataset) verify(e Ensemble, dead int) error {
	deadline := time.Now().Add(d.options.Patience)
	return Parallel(d.options.Nodes, func(node int) error {
		if node == dead {
			return nil
		}
		for k := 0; k < len(d.keys); {
			got, err := e.Get(node, d.keys[k])
			switch {
			case err == nil && bytes.Equal(got, d.last[k]):
				k++
			case time.Now().After(deadline):
				return errors.Join(fmt.Errorf("replica %d lacks the last value of %q", node, d.keys[k]), err)
			default:
				time.Sleep(2 * time.Millisecond)
			}
		}
		return nil
	})
}
