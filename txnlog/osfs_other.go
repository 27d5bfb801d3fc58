//go:build !linux

package txnlog

// Only Linux has a better way than the plain one to write and read a log.

type ioQueue struct{}

func (*ioQueue) close() error { return nil }

func newAppender(f File, _ *ioQueue) appender { return plainAppender{f} }

func readOnce(f File) File { return f }

func dropCache(File) {}
