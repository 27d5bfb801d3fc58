package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/zooid/zooid/internal/bench/harness"
	"github.com/zooid/zooid/internal/bench/raw"
	"github.com/zooid/zooid/internal/bench/report"
	"github.com/zooid/zooid/internal/compat/ensemble"
)

const (
	parent         = "/load"
	sessionTimeout = 40 * time.Second
)

// A load is the traffic on one ensemble.
type load struct {
	*options
	server
	ensemble *ensemble.Ensemble
	leader   *ensemble.Server
	addrs    []string // the servers' client addresses, with the leader's first
	paths    [][]byte
	value    []byte
	sets     int64 // acknowledged setData requests, including those outside the measured time
}

func (l *load) createKeys(n int) error {
	for i := range n {
		l.paths = append(l.paths, fmt.Appendf(nil, "%s/key-%07d", parent, i))
	}
	if err := l.eachKey(l.addrs[0], raw.Create, raw.Create, raw.Ignore); err != nil {
		return fmt.Errorf("creating the keys: %w", err)
	}
	return nil
}

// rates runs the chosen workloads, one after the other.
func (l *load) rates(context.Context) (results []harness.Result, err error) {
	if err := l.createKeys(l.keys); err != nil {
		return nil, err
	}
	if _, err := l.run(pipelinedWrites(), 0, max(l.priming, time.Second)); err != nil {
		return nil, fmt.Errorf("priming: %w", err)
	}
	for _, w := range l.workloads {
		r, err := l.run(w, l.warmUp, l.span)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", w.name, err)
		}
		r.Case = harness.Case{Workload: report.Wire + w.name, ValueBytes: l.size}
		r.Label = w.label
		results = append(results, r)
	}
	for _, addr := range l.addrs {
		if err := l.verify(addr); err != nil {
			return nil, fmt.Errorf("verifying %s: %w", addr, err)
		}
	}
	return results, nil
}

// verify checks that the server at addr has every key, and applied every acknowledged setData once.
func (l *load) verify(addr string) error {
	const versionOffset = 32
	var versions int64
	err := l.eachKey(addr, raw.Sync, raw.Exists, func(stat []byte) {
		versions += int64(binary.BigEndian.Uint32(stat[versionOffset:]))
	})
	if err == nil && versions != l.sets {
		err = fmt.Errorf("the server applied %d of %d acknowledged writes", versions, l.sets)
	}
	return err
}

// eachKey sends parentOp for the keys' parent, and then op for every key, in bounded batches. It passes the reply
// for every key to the function each.
func (l *load) eachKey(addr string, parentOp, op raw.Op, each func(reply []byte)) error {
	s, err := raw.Dial(addr, sessionTimeout, time.Now().Add(waitTimeout))
	if err != nil {
		return err
	}
	defer s.Close()
	if err := s.Call(parentOp, []byte(parent)); err != nil {
		return err
	}
	for batch := range slices.Chunk(l.paths, 1000) {
		if err := s.Conn.SetDeadline(time.Now().Add(waitTimeout)); err != nil {
			return err
		}
		for _, path := range batch {
			s.Send(op, path, l.value)
		}
		if err := s.Drain(each); err != nil {
			return err
		}
	}
	return nil
}
