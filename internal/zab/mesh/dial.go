package mesh

import (
	"bufio"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/zooid/zooid/internal/base/msgpack"
	"github.com/zooid/zooid/internal/zab/core"
)

const (
	// A peer that starts dials us, so backing off delays nobody's return.
	minRedial, maxRedial = 10 * time.Millisecond, 250 * time.Millisecond
	dialTimeout          = 2 * time.Second
	maxProbePause        = time.Second
)

// setDials runs a goroutine for each dial. A connection stays up when its dial is dropped.
func (m *Mesh) setDials(dials []core.Dial) {
	for d, cancel := range m.diallers {
		if !slices.Contains(dials, d) {
			cancel()
			delete(m.diallers, d)
		}
	}
	for _, d := range dials {
		if m.diallers[d] != nil {
			continue
		}
		ctx, cancel := context.WithCancel(m.ctx)
		m.diallers[d] = cancel
		if d.Probe {
			m.workers.Go(func() { m.keepProbing(ctx, d) })
		} else {
			m.workers.Go(func() { m.keepDialling(ctx, d) })
		}
	}
}

func (m *Mesh) keepDialling(ctx context.Context, d core.Dial) {
	for pause := minRedial; ; pause = min(2*pause, maxRedial) {
		began := time.Now()
		err := m.connectAndServe(ctx, d)
		lasted := time.Since(began) > maxRedial
		switch {
		case err == nil || ctx.Err() != nil:
		case m.connectionTo(d.ID) != nil:
			continue // another attempt has won
		case d.Addr != m.Addr(d.ID): // a failure at any but the best address is to be expected
		case pause == maxRedial || lasted:
			m.complain(d.ID, "cannot reach a peer", err)
		default: // the first few refusals are only a peer that is still starting
			m.note(d.ID, err)
		}
		if lasted {
			pause = minRedial
		}
		if !sleep(ctx, pause) {
			return
		}
	}
}

// connectAndServe returns nil once a connection to the peer has ended, whoever made it.
func (m *Mesh) connectAndServe(ctx context.Context, d core.Dial) error {
	if c := m.connectionTo(d.ID); c != nil {
		select {
		case <-c.ended:
		case <-ctx.Done():
		}
		return nil
	}
	c, err := m.dial(ctx, d)
	if err != nil {
		return err
	}
	m.serve(c)
	return nil
}

// dial returns a connection that has been greeted.
func (m *Mesh) dial(ctx context.Context, d core.Dial) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := m.cfg.Transport.Dial(ctx, d.Addr)
	if err != nil {
		return nil, err
	}
	c := m.newConnection(conn)
	c.peer = d.ID
	c.dialledAt = d.Addr
	if err := m.greet(c, d.Probe); err != nil {
		m.release(c)
		return nil, err
	}
	return c, nil
}

// keepProbing goes on until the replica drops the dial, as it does once it has its answer.
func (m *Mesh) keepProbing(ctx context.Context, d core.Dial) {
	for pause := minRedial; ; pause = min(2*pause, maxProbePause) {
		err := m.probe(ctx, d)
		if err != nil && pause == maxProbePause && ctx.Err() == nil && m.connectionTo(d.ID) != nil {
			m.complain(d.ID, "a peer is connected, but cannot be dialled", err)
		}
		if !sleep(ctx, pause) {
			return
		}
	}
}

func (m *Mesh) probe(ctx context.Context, d core.Dial) error {
	c, err := m.dial(ctx, d)
	if err != nil {
		return err
	}
	defer m.release(c)
	frames := frameReader{in: bufio.NewReader(c)}
	answer, err := frames.next()
	if err != nil {
		return err
	}
	status, ok := answer.Body.(*core.Heartbeat)
	if !ok {
		return errors.New("the answer to a probe is not a heartbeat")
	}
	m.replica.Probed(d, status.NodeState)
	return nil
}

func (m *Mesh) answerProbe(c *connection) error {
	answer := core.Message{Body: &core.Heartbeat{NodeState: m.replica.AnswerProbe()}}
	_, err := c.Write(appendFrame(nil, new(msgpack.Codec), answer))
	return err
}

func (m *Mesh) connectionTo(peer int) *connection {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.conns[peer]
}
