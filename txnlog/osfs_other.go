//go:build !linux

package txnlog

// Direct I/O and control of the page cache are used only on Linux. These are the plain equivalents.

type alignedBuffer struct{}

func newAppender(f File, _ *alignedBuffer) appender { return plainAppender{f} }

func readOnce(f File) File { return f }

func dropCache(File) {}
