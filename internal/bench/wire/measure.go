package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/zooid/zooid/internal/bench/harness"
)

// patience bounds the wait for a server that has stopped answering.
const patience = time.Minute

type result struct {
	rate     float64
	p50, p99 time.Duration
}

func (r result) perSecond() string { return harness.Grouped(r.rate) }

func (r result) latency() string {
	return fmt.Sprintf("%.2f, %.2f ms", r.p50.Seconds()*1000, r.p99.Seconds()*1000)
}

// A tally is what one session saw.
type tally struct {
	counted, sets int64
	latencies     []time.Duration
	err           error
}

// run spreads the sessions over the servers, the first on the leader.
func (l *load) run(w workload, warm, span time.Duration) (result, error) {
	all := make([]*session, w.sessions+w.watchers)
	for i := range all {
		s, err := dial(l.addrs[i%len(l.addrs)], time.Now().Add(warm+span+patience))
		if err != nil {
			return result{}, err
		}
		defer s.close()
		if all[i] = s; i >= w.sessions {
			if err := s.call(opAddWatch, l.paths[0]); err != nil {
				return result{}, err
			}
		}
	}
	from := time.Now().Add(warm)
	until := from.Add(span)
	tallies := make([]tally, len(all))
	var wg sync.WaitGroup
	for i, s := range all {
		if i < w.sessions {
			wg.Go(func() { tallies[i] = l.drive(w, i, s, from, until) })
		} else {
			wg.Go(func() { tallies[i] = listen(s, from, until) })
		}
	}
	wg.Wait()

	var counted int64
	var latencies []time.Duration
	for i, t := range tallies {
		if t.err != nil {
			return result{}, t.err
		}
		if w.watchers == 0 || i >= w.sessions {
			counted += t.counted
		}
		l.sets += t.sets
		latencies = append(latencies, t.latencies...)
	}
	if len(latencies) == 0 {
		return result{}, errors.New("no request finished in the measured time")
	}
	slices.Sort(latencies)
	return result{float64(counted) / span.Seconds(), latencies[len(latencies)/2], latencies[len(latencies)*99/100]}, nil
}

// drive refills the window after each batch of replies, and reads the clock once per batch.
func (l *load) drive(w workload, id int, s *session, from, until time.Time) (t tally) {
	const sampleEvery = 16
	sentAt := make([]time.Time, w.window)
	for now := time.Now(); now.Before(until); {
		for int(s.sent-s.acked) < w.window {
			op, path := w.next(l.paths, id, s.sent)
			if op == opSetData {
				t.sets++
			}
			sentAt[int(s.sent)%w.window] = now
			s.send(op, path, l.value)
		}
		if t.err = s.flush(); t.err != nil {
			return t
		}
		first := s.acked
		for s.acked == first || (s.acked < s.sent && s.in.Buffered() > 0) {
			if _, t.err = s.reply(); t.err != nil {
				return t
			}
		}
		if now = time.Now(); now.After(from) && now.Before(until) {
			t.counted += int64(s.acked - first)
			for n := first; n < s.acked; n += sampleEvery {
				t.latencies = append(t.latencies, now.Sub(sentAt[int(n)%w.window]))
			}
		}
	}
	t.err = s.drain(ignore)
	return t
}

// listen counts the watch events that arrive in the measured time.
func listen(s *session, from, until time.Time) (t tally) {
	t.err = s.conn.SetReadDeadline(until)
	for now := time.Now(); t.err == nil; {
		waits := s.in.Buffered() == 0
		if t.err = s.readFrame(); waits {
			now = time.Now()
		}
		if t.err == nil && now.After(from) {
			t.counted++
		}
	}
	if errors.Is(t.err, os.ErrDeadlineExceeded) {
		t.err = s.conn.SetReadDeadline(until.Add(patience))
	}
	return t
}
