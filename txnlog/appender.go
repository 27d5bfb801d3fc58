package txnlog

import "io"

// An appender writes at the end of what counts in a file. Nothing else may write to the
// file meanwhile. Closing it leaves the file open.
type appender interface {
	io.WriterAt
	io.Closer
	// Sync makes what it has written durable.
	Sync() error
}

type plainAppender struct{ File }

func (plainAppender) Close() error { return nil }
