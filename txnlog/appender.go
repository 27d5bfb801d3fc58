package txnlog

import "io"

// An appender writes past the end of the valid data in a file. Nothing else may write to the
// file while the appender is open. A sync of the file makes the appender's writes durable.
// Closing the appender leaves the file open.
type appender interface {
	io.WriterAt
	io.Closer
}

// A plainAppender writes through the file's own WriteAt.
type plainAppender struct{ io.WriterAt }

func (plainAppender) Close() error { return nil }
