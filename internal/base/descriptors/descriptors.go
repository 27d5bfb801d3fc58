// Package descriptors waits out a shortage of file descriptors. A node shares its descriptors with the rest of the
// process, so such a shortage is usually brief, and says nothing about the node's own health.
package descriptors

import (
	"errors"
	"runtime"
	"syscall"
	"time"
)

const (
	// retryInterval is the pause between attempts. The system gives no signal when a descriptor becomes free.
	retryInterval = 20 * time.Millisecond
	// startPatience is how long each step of a node's start waits for a descriptor. The wait needs a limit, because
	// the caller has no way to cancel a start.
	startPatience = 10 * time.Second
)

// Windows has its own codes for files and for sockets.
const (
	windowsTooManyFiles   = syscall.Errno(4)
	windowsTooManySockets = syscall.Errno(10024)
)

// Exhausted reports whether err means that the process or the system has no free descriptor.
func Exhausted(err error) bool {
	if runtime.GOOS == "windows" && (errors.Is(err, windowsTooManyFiles) || errors.Is(err, windowsTooManySockets)) {
		return true
	}
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// A Policy decides whether to go on waiting, given the latest error and the time since the first attempt failed.
type Policy func(err error, waited time.Duration) bool

// AtStart is the policy of a node that is starting.
func AtStart(_ error, waited time.Duration) bool { return waited < startPatience }

// Retry calls op, and repeats it while it fails for lack of a descriptor and the policy agrees. It returns the last
// error of op.
func Retry(keepWaiting Policy, op func() error) error {
	err := op()
	if !Exhausted(err) {
		return err
	}
	began := time.Now()
	for Exhausted(err) && keepWaiting(err, time.Since(began)) {
		time.Sleep(retryInterval)
		err = op()
	}
	return err
}

// Get is like [Retry], for an operation that returns a value.
func Get[T any](keepWaiting Policy, op func() (T, error)) (result T, err error) {
	err = Retry(keepWaiting, func() (err error) {
		result, err = op()
		return err
	})
	return result, err
}
