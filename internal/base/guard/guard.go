// Package guard protects a node and its host from each other. The host supplies code that the node runs, such as a
// state machine, a transport or a file system. A panic in that code must not end the process, and a call that never
// returns must not keep the node from closing.
package guard

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

// A PanicError reports a panic that was recovered.
type PanicError struct {
	Value any
	Stack string
}

func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v", e.Value) }

// Unwrap returns the value of the panic if that value is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// StackOf returns the stack of the panic that err wraps. For any other error it returns the empty attribute, which a
// log handler ignores.
func StackOf(err error) slog.Attr {
	if p, ok := errors.AsType[*PanicError](err); ok {
		return slog.String("stack", p.Stack)
	}
	return slog.Attr{}
}

// Run calls f. If f panics or calls runtime.Goexit, Run passes a [*PanicError] to the function failed.
func Run(f func(), failed func(error)) {
	returned := false
	defer func() {
		if returned {
			return
		}
		value := recover()
		if value == nil {
			value = "runtime.Goexit was called"
		}
		failed(&PanicError{Value: value, Stack: string(debug.Stack())})
	}()
	f()
	returned = true
}

// Call returns the error of f, or a [*PanicError] if f panics.
func Call(f func() error) (err error) {
	Run(func() { err = f() }, func(failure error) { err = failure })
	return err
}

// Go is like [Run] on a new goroutine. It returns a channel that is closed when that goroutine is done.
func Go(f func(), failed func(error)) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		Run(f, failed)
	}()
	return done
}

// A Group is like a [sync.WaitGroup] whose goroutines report their panics.
type Group struct {
	// Failed receives a [*PanicError] for each goroutine that panics.
	Failed func(error)

	running sync.WaitGroup
}

// Go calls f on a new goroutine.
func (g *Group) Go(f func()) {
	g.running.Go(func() { Run(f, g.Failed) })
}

// Wait returns once all the goroutines are done.
func (g *Group) Wait() { g.running.Wait() }

const (
	// Patience is how long a node that is closing waits for a call to its host's code.
	Patience = 5 * time.Second
	// step is the unit in which Await counts time.
	step = 50 * time.Millisecond
)

// Await waits until done is closed, and reports whether that happened in time.
//
// In a process that is short of CPU, a goroutine may wait seconds for its turn without being hung. So Await counts
// time in steps, and goes to the back of the scheduler's queue after each. Every other goroutine that can run thus
// gets about one turn for each step, however long that takes.
func Await(done <-chan struct{}, patience time.Duration) bool {
	for range patience / step {
		select {
		case <-done:
			return true
		case <-time.After(step):
			runtime.Gosched()
		}
	}
	return false
}
