package zab

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/zooid/zooid/internal/base/descriptors"
	"github.com/zooid/zooid/internal/base/ratelog"
	"github.com/zooid/zooid/internal/zab/replica"
	"github.com/zooid/zooid/txnlog"
)

// shortageWarningInterval is the minimum time between two warnings about a shortage of descriptors.
const shortageWarningInterval = 10 * time.Second

// A descriptorWait decides how long a node's file system waits for a free descriptor.
type descriptorWait struct {
	warnings *ratelog.Logger
	replica  atomic.Pointer[replica.Replica] // nil while the node is starting
}

func newDescriptorWait(logger *slog.Logger) *descriptorWait {
	return &descriptorWait{warnings: ratelog.New(context.Background(), logger, shortageWarningInterval)}
}

// keepWaiting is a [descriptors.Policy]. A node that has started waits until it is stopped.
func (w *descriptorWait) keepWaiting(err error, waited time.Duration) bool {
	w.warnings.Warn("waiting for a free file descriptor", "error", err)
	if r := w.replica.Load(); r != nil {
		return r.Err() == nil
	}
	return descriptors.AtStart(err, waited)
}

// wrap returns a file system whose operations wait for a free descriptor instead of failing. To the log, a shortage
// then looks like a slow disk. Repeating an operation is safe, because one that gets no descriptor has done nothing.
//
// Open files are not wrapped: they already have their descriptors.
func (w *descriptorWait) wrap(fs txnlog.FS) txnlog.FS {
	waiting := waitingFS{fs, w.keepWaiting}
	if identifier, ok := fs.(txnlog.Identifier); ok {
		return waitingIdentifier{waiting, identifier}
	}
	return waiting
}

type waitingFS struct {
	fs     txnlog.FS
	policy descriptors.Policy
}

func (w waitingFS) MkdirAll(dir string) error {
	return descriptors.Retry(w.policy, func() error { return w.fs.MkdirAll(dir) })
}

func (w waitingFS) Lock(path string) (io.Closer, error) {
	return descriptors.Get(w.policy, func() (io.Closer, error) { return w.fs.Lock(path) })
}

func (w waitingFS) List(dir string) ([]string, error) {
	return descriptors.Get(w.policy, func() ([]string, error) { return w.fs.List(dir) })
}

func (w waitingFS) Create(path string) (txnlog.File, error) {
	return descriptors.Get(w.policy, func() (txnlog.File, error) { return w.fs.Create(path) })
}

func (w waitingFS) Open(path string) (txnlog.File, error) {
	return descriptors.Get(w.policy, func() (txnlog.File, error) { return w.fs.Open(path) })
}

func (w waitingFS) Rename(from, to string) error {
	return descriptors.Retry(w.policy, func() error { return w.fs.Rename(from, to) })
}

func (w waitingFS) Remove(path string) error {
	return descriptors.Retry(w.policy, func() error { return w.fs.Remove(path) })
}

func (w waitingFS) SyncDir(dir string) error {
	return descriptors.Retry(w.policy, func() error { return w.fs.SyncDir(dir) })
}

// A waitingIdentifier is a waitingFS whose underlying file system is a [txnlog.Identifier].
type waitingIdentifier struct {
	waitingFS
	identifier txnlog.Identifier
}

func (w waitingIdentifier) Identify(path string) (txnlog.FileID, error) {
	return descriptors.Get(w.policy, func() (txnlog.FileID, error) { return w.identifier.Identify(path) })
}

// Usage implements [txnlog.Meter]. It does not wait for a descriptor, because the node can use its last measurement.
func (w waitingFS) Usage(dir string) (txnlog.Usage, error) {
	meter, ok := w.fs.(txnlog.Meter)
	if !ok {
		return txnlog.Usage{}, errors.ErrUnsupported
	}
	return meter.Usage(dir)
}
