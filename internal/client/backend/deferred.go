package backend

import "sync"

// A Deferred is the part of a long read that is left to whoever consumes the response. The backend has already fixed
// the state that the read sees, and has completed the call in its turn. So the work delays no other session.
type Deferred struct {
	once sync.Once
	work func()
	size int
}

// Defer returns a Deferred whose work fills in the rest of a response. The argument size estimates the bytes that
// the work holds and will allocate.
func Defer(size int, work func()) *Deferred { return &Deferred{work: work, size: size} }

// Finish does the work, unless it has been done. Several goroutines may call it. A nil Deferred has no work.
func (d *Deferred) Finish() {
	if d != nil {
		d.once.Do(d.run)
	}
}

func (d *Deferred) run() {
	d.work()
	d.work = nil // this releases the frozen state
	d.size = 0
}

// Size returns the estimate that was given to [Defer], or 0 after Finish. It must not be called during Finish.
func (d *Deferred) Size() int { return d.size }
