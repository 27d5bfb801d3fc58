// Package faultfs lets a test fail, stall or watch the operations of a
// [txnlog.FS].
package faultfs

import (
	"errors"
	"io"

	"github.com/zooid/zooid/txnlog"
)

// An Op is a kind of operation.
type Op string

// Each Op is named after its method. There is no Op for closing, so that files and locks can be released even
// when every other operation fails.
const (
	MkdirAll    Op = "mkdir"
	Lock        Op = "lock"
	List        Op = "list"
	Identify    Op = "identify"
	Create      Op = "create"
	Open        Op = "open"
	Rename      Op = "rename"
	Remove      Op = "remove"
	SyncDir     Op = "syncdir"
	Read        Op = "read"
	Write       Op = "write"
	Size        Op = "size" // also used for Filled
	Truncate    Op = "truncate"
	Preallocate Op = "preallocate"
	Sync        Op = "sync"
)

// Wrap returns an FS that calls beforeOp, on the caller's goroutine, ahead of each operation on fs. If beforeOp
// returns an error, the operation fails with that error and has no effect. For an operation on an open file, path
// is the path by which the file was opened. For a rename it is the new path. The result implements
// [txnlog.Identifier] if fs does.
func Wrap(fs txnlog.FS, beforeOp func(op Op, path string) error) txnlog.FS {
	w := wrapped{fs, beforeOp}
	if identifier, ok := fs.(txnlog.Identifier); ok {
		return identifying{w, identifier}
	}
	return w
}

// An identifying is a wrapped FS that also implements [txnlog.Identifier].
type identifying struct {
	wrapped
	identifier txnlog.Identifier
}

func (w identifying) Identify(path string) (txnlog.FileID, error) {
	return get(w.before, Identify, path, func() (txnlog.FileID, error) { return w.identifier.Identify(path) })
}

// A hook is the function that was passed to [Wrap].
type hook func(Op, string) error

func (h hook) run(op Op, path string, do func() error) error {
	if err := h(op, path); err != nil {
		return err
	}
	return do()
}

// get is like [hook.run], for an operation that returns a value.
func get[T any](h hook, op Op, path string, do func() (T, error)) (result T, err error) {
	if err := h(op, path); err != nil {
		return result, err
	}
	return do()
}

type wrapped struct {
	fs     txnlog.FS
	before hook
}

func (w wrapped) MkdirAll(dir string) error {
	return w.before.run(MkdirAll, dir, func() error { return w.fs.MkdirAll(dir) })
}

func (w wrapped) Lock(path string) (io.Closer, error) {
	return get(w.before, Lock, path, func() (io.Closer, error) { return w.fs.Lock(path) })
}

func (w wrapped) List(dir string) ([]string, error) {
	return get(w.before, List, dir, func() ([]string, error) { return w.fs.List(dir) })
}

// Usage implements [txnlog.Meter]. It has no Op, because a measurement changes nothing and may fail harmlessly.
func (w wrapped) Usage(dir string) (txnlog.Usage, error) {
	meter, ok := w.fs.(txnlog.Meter)
	if !ok {
		return txnlog.Usage{}, errors.ErrUnsupported
	}
	return meter.Usage(dir)
}

func (w wrapped) Create(path string) (txnlog.File, error) { return w.open(Create, path, w.fs.Create) }
func (w wrapped) Open(path string) (txnlog.File, error)   { return w.open(Open, path, w.fs.Open) }

func (w wrapped) open(op Op, path string, open func(string) (txnlog.File, error)) (txnlog.File, error) {
	f, err := get(w.before, op, path, func() (txnlog.File, error) { return open(path) })
	if err != nil {
		return nil, err
	}
	return file{f, path, w.before}, nil
}

func (w wrapped) Rename(from, to string) error {
	return w.before.run(Rename, to, func() error { return w.fs.Rename(from, to) })
}

func (w wrapped) Remove(path string) error {
	return w.before.run(Remove, path, func() error { return w.fs.Remove(path) })
}

func (w wrapped) SyncDir(dir string) error {
	return w.before.run(SyncDir, dir, func() error { return w.fs.SyncDir(dir) })
}

type file struct {
	file   txnlog.File
	path   string
	before hook
}

func (f file) ReadAt(p []byte, offset int64) (int, error) {
	return get(f.before, Read, f.path, func() (int, error) { return f.file.ReadAt(p, offset) })
}

func (f file) WriteAt(p []byte, offset int64) (int, error) {
	return get(f.before, Write, f.path, func() (int, error) { return f.file.WriteAt(p, offset) })
}

func (f file) Truncate(size int64) error {
	return f.before.run(Truncate, f.path, func() error { return f.file.Truncate(size) })
}

func (f file) Preallocate(size int64) error {
	return f.before.run(Preallocate, f.path, func() error { return f.file.Preallocate(size) })
}

func (f file) Size() (int64, error)   { return get(f.before, Size, f.path, f.file.Size) }
func (f file) Filled() (int64, error) { return get(f.before, Size, f.path, f.file.Filled) }
func (f file) Sync() error            { return f.before.run(Sync, f.path, f.file.Sync) }
func (f file) Close() error           { return f.file.Close() }
