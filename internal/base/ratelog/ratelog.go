// Package ratelog limits how often a warning is logged, so that a fault that recurs, or a
// remote host that provokes one, cannot flood the log.
package ratelog

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// A Logger logs each kind of warning at most once per interval, and drops the repeats.
// It is safe for concurrent use.
//
// A Logger remembers every kind of warning for ever. Messages must therefore be constants,
// with the details in the attributes, and ids must come from a small range.
type Logger struct {
	ctx      context.Context
	out      *slog.Logger
	interval time.Duration

	mu       sync.Mutex
	loggedAt map[kind]time.Time
}

// A kind identifies the warnings that share one rate limit.
type kind struct {
	id      int
	message string
}

// New returns a Logger that writes to out. It logs nothing once ctx has ended, because the
// errors that a shutdown causes are expected.
func New(ctx context.Context, out *slog.Logger, interval time.Duration) *Logger {
	return &Logger{ctx: ctx, out: out, interval: interval, loggedAt: map[kind]time.Time{}}
}

// Warn logs a warning, unless the same message was logged less than an interval ago.
// It shares its rate limit with [Logger.WarnFor] for id 0.
func (l *Logger) Warn(message string, attrs ...any) {
	l.WarnFor(0, message, attrs...)
}

// WarnFor is like [Logger.Warn], with a separate rate limit for each id, so that a warning
// about one peer does not hide the same warning about another. It does not log the id.
func (l *Logger) WarnFor(id int, message string, attrs ...any) {
	if l.ctx.Err() == nil && l.allow(kind{id, message}) {
		l.out.Warn(message, attrs...)
	}
}

// allow reports whether a warning of kind k may be logged now. If so, it starts a new interval.
func (l *Logger) allow(k kind) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.loggedAt[k]) < l.interval {
		return false
	}
	l.loggedAt[k] = time.Now()
	return true
}
