package logqueue

import (
	"context"
	"log/slog"
	"sync"
)

// A handler adds records to a queue. Any method of the real handler may block or panic, so a handler calls none of
// them, and leaves even Enabled and WithAttrs to the queue's goroutine.
type handler struct {
	queue *Queue
	// target returns the real handler, with this handler's attributes and groups.
	target func() slog.Handler
}

func (*handler) Enabled(context.Context, slog.Level) bool { return true }

// Handle queues the record, which keeps its time and source. The values of its attributes are formatted later, so the
// caller must not change them.
func (h *handler) Handle(_ context.Context, record slog.Record) error {
	h.queue.add(line{record.Clone(), h})
	return nil
}

func (h *handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return h.derive(func() slog.Handler { return h.target().WithAttrs(attrs) })
}

func (h *handler) WithGroup(name string) slog.Handler {
	return h.derive(func() slog.Handler { return h.target().WithGroup(name) })
}

func (h *handler) derive(target func() slog.Handler) *handler {
	return &handler{queue: h.queue, target: sync.OnceValue(target)}
}
