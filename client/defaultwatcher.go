package client

import (
	"context"

	"github.com/zooid/zooid/internal/client/backend"
)

// A defaultWatcher queues events for the function given to WithWatcher. The queue holds at most one event for each
// watch that the client has set, plus the session's changes of state.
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

// run calls f with each event, and returns after a final state.
func (w *defaultWatcher) run(f func(Event)) {
	for {
		e, _ := w.take(context.Background())
		f(e)
		if e.State.Final() {
			return
		}
	}
}
