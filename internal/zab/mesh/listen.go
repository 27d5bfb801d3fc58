package mesh

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/zooid/zooid/internal/base/setting"
)

// A port is the address that the node listens at, or keeps trying to.
type port struct {
	addr  string
	close context.CancelFunc
}

func unresolved(err error) bool {
	_, ok := errors.AsType[*net.DNSError](err)
	return ok
}

// openFirstPort is for the address that the node starts with. A failure there ends the node,
// unless the name does not resolve yet, as a pod's may not at first.
func (m *Mesh) openFirstPort(addr string) error {
	if addr == "" {
		return nil
	}
	listener, err := m.listen(addr)
	if err != nil && !unresolved(err) {
		return m.listenSettingError(err)
	}
	m.startPort(addr, listener, true)
	return nil
}

// listenSettingError attributes a failure to listen to the setting that gave the address, unless the transport has
// already attributed it to a setting of its own.
func (m *Mesh) listenSettingError(err error) error {
	if _, attributed := errors.AsType[*setting.Error](err); attributed {
		return err
	}
	if m.cfg.ListenAddr != "" {
		return &setting.Error{Field: "ListenAddr", Reason: err}
	}
	return &setting.Error{Field: "Peers", Reason: err}
}

// movePort follows a change of the node's address, as when an observer is about to be promoted.
// That address may be a mistake, so a failure ends nothing.
func (m *Mesh) movePort(addr string) {
	if addr == m.port.addr {
		return
	}
	if m.port.close != nil {
		m.port.close()
	}
	m.port = port{}
	if addr != "" {
		m.startPort(addr, nil, false)
	}
}

// startPort binds addr if listener is nil, and accepts connections.
func (m *Mesh) startPort(addr string, listener net.Listener, vital bool) {
	ctx, cancel := context.WithCancel(m.ctx)
	m.port = port{addr, cancel}
	m.workers.Go(func() {
		for listener == nil {
			var err error
			if listener, err = m.listen(addr); err == nil {
				break
			}
			if vital && !unresolved(err) {
				m.replica.Stop(m.listenSettingError(err))
				return
			}
			m.complain(m.cfg.ID, "cannot listen for peers yet", err)
			if !sleep(ctx, maxRedial) {
				return
			}
		}
		m.accept(ctx, listener)
	})
}

func (m *Mesh) listen(addr string) (net.Listener, error) {
	listener, err := m.cfg.Transport.Listen(addr)
	if err != nil {
		return nil, fmt.Errorf("listening for peers: %w", err)
	}
	m.note(m.cfg.ID, nil)
	m.replica.Listening(addr)
	return listener, nil
}

func (m *Mesh) accept(ctx context.Context, listener net.Listener) {
	closed := make(chan struct{})
	context.AfterFunc(ctx, func() {
		defer close(closed)
		_ = listener.Close() // nothing is left to do about it
	})
	defer func() { <-closed }()
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			m.complain(stranger, "cannot accept a peer connection", err)
			sleep(ctx, maxRedial)
			continue
		}
		c := m.newConnection(conn)
		if evicted := m.handshakes.Enter(c); evicted != nil {
			m.refuse(evicted, errCrowded)
		}
		m.workers.Go(func() { m.answer(c) })
	}
}

func (m *Mesh) answer(c *connection) {
	probed, err := m.welcome(c)
	if err == nil && probed {
		err = m.answerProbe(c)
	}
	m.handshakes.Leave(c)
	if err == nil && !probed {
		m.serve(c)
		return
	}
	m.release(c)
	if err != nil {
		m.refuse(c, err)
	}
}
