package client

import (
	"context"
	"slices"
	"sync"

	"github.com/zooid/zooid/internal/client/backend"
)

// A OneShot waits for the first change to what some reads saw. Pass it as an
// option to [Client.Get], [Client.Exists] or [Client.Children]: the read and its
// watch are atomic, and it has fired before any later read shows the change. A read
// that fails sets no watch.
//
// The zero value is ready for use. It must not be copied, and cannot be reset.
type OneShot struct {
	mu    sync.Mutex
	conns []backend.Conn
	done  chan struct{}
	fired bool
	event Event
	err   error
}

func (*OneShot) isReadOption() {}

// oneShotWatcher keeps Notify out of OneShot's methods.
type oneShotWatcher OneShot

func (o *OneShot) on(conn backend.Conn) backend.Watcher {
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
		o.fired, o.event, o.err = true, bareEvent(e), e.Err
		close(o.channel())
	}
}

func (o *OneShot) channel() chan struct{} {
	if o.done == nil {
		o.done = make(chan struct{})
	}
	return o.done
}

// Done is closed when a watch has fired, or its session is over.
func (o *OneShot) Done() <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.channel()
}

// Wait returns the event, or the error that ended the session or ctx. A watch
// lives through a suspension.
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

// Stop frees the watches that have not fired. Without it they stay until they fire
// or the session ends.
func (o *OneShot) Stop() {
	o.mu.Lock()
	conns := o.conns
	o.conns = nil
	o.mu.Unlock()
	for _, conn := range conns {
		conn.Unwatch((*oneShotWatcher)(o))
	}
}

// A defaultWatcher's queue holds no more than the watches that its client has set,
// and its changes of state.
type defaultWatcher struct{ *mailbox[Event] }

func newDefaultWatcher() *defaultWatcher { return &defaultWatcher{newMailbox[Event]()} }

func (w *defaultWatcher) Notify(e *backend.Event) {
	if e.Kind == backend.Change {
		w.put(bareEvent(e))
	}
}

func (w *defaultWatcher) stateChanged(s State, _ error) {
	w.putState(Event{Type: StateChanged, State: s}, func(e Event) State { return e.State })
}

func (w *defaultWatcher) run(f func(Event)) {
	for {
		e, _ := w.take(context.Background())
		if f(e); e.State.Final() {
			return
		}
	}
}
