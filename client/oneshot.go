package client

import (
	"context"
	"slices"
	"sync"

	"github.com/zooid/zooid/internal/client/backend"
)

// A OneShot waits for the first change to the state that one or more reads have seen. Pass it as an option to
// [Client.Get], [Client.Exists] or [Client.Children]. The read and the setting of the watch are atomic, and the OneShot
// fires before any later read shows the change. A read that fails sets no watch.
//
// The zero value is ready for use. A OneShot must not be copied, and cannot be reset.
type OneShot struct {
	mu    sync.Mutex
	conns []backend.Conn // the sessions on which the OneShot may have watches
	done  chan struct{}
	fired bool
	event Event
	err   error
}

func (*OneShot) isReadOption() {}

// oneShotWatcher is a OneShot as a backend.Watcher. It is a separate type so that Notify is not a public method of
// OneShot.
type oneShotWatcher OneShot

// watcherFor returns the watcher for a read on conn, and remembers conn so that Stop can remove the watch.
func (o *OneShot) watcherFor(conn backend.Conn) backend.Watcher {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !slices.Contains(o.conns, conn) {
		o.conns = append(o.conns, conn)
	}
	return (*oneShotWatcher)(o)
}

func (w *oneShotWatcher) Notify(e *backend.Event) {
	o := (*OneShot)(w)
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.fired {
		o.fired = true
		o.event = bareEvent(e)
		o.err = e.Err
		close(o.doneLocked())
	}
}

// doneLocked returns o.done, and creates it on first use so that the zero OneShot works. The caller must hold o.mu.
func (o *OneShot) doneLocked() chan struct{} {
	if o.done == nil {
		o.done = make(chan struct{})
	}
	return o.done
}

// Done returns a channel that is closed when a watch has fired, or when a watch's session has ended. If more
// than a thousand OneShots were waiting in that session, some of them learn of its end a moment later.
func (o *OneShot) Done() <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.doneLocked()
}

// Wait waits for the event. It returns an error if the session or ctx ends first. A watch survives a suspension.
func (o *OneShot) Wait(ctx context.Context) (Event, error) {
	select {
	case <-o.Done():
	case <-ctx.Done():
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.fired {
		return Event{}, ctx.Err()
	}
	return o.event, o.err
}

// Stop removes the watches that have not fired. Without Stop, they remain until they fire or the session ends.
func (o *OneShot) Stop() {
	o.mu.Lock()
	conns := o.conns
	o.conns = nil
	o.mu.Unlock()
	for _, conn := range conns {
		conn.Unwatch((*oneShotWatcher)(o))
	}
}
