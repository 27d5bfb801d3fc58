// Package fuzztest has helpers for the fuzz targets: a check on allocation, and a way to read an input as a series
// of choices. Panics and hangs need no helper, because the go command fails an input that panics or runs for ten
// seconds.
package fuzztest

import (
	"runtime"
	"testing"
)

const (
	// fixedAllowance covers buffers whose size does not depend on the input.
	fixedAllowance = 2 << 20
	// allowancePerByte covers the worst case, in which one byte of input adds a whole struct to a growing slice.
	allowancePerByte = 512
)

// Allocated returns how many bytes the whole process allocates while f runs.
func Allocated(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

// Bounded fails the test if decode allocates out of proportion to the size of its input in bytes. That happens
// when a decoder trusts a length field without checking it.
func Bounded(t testing.TB, size int, decode func()) {
	t.Helper()
	if got, most := Allocated(decode), fixedAllowance+allowancePerByte*size; got > most {
		t.Fatalf("%d bytes of input made it allocate %d, and the limit is %d", size, got, most)
	}
}

// A Script is a fuzzer's input, read as a series of choices. Once the input is used up, every choice is zero.
type Script []byte

// Take returns the next n bytes, or as many as are left.
func (s *Script) Take(n int) []byte {
	n = min(n, len(*s))
	taken := (*s)[:n:n]
	*s = (*s)[n:]
	return taken
}

// Below returns a number from 0 to n-1. n must be at most 256.
func (s *Script) Below(n int) int {
	var b [1]byte
	copy(b[:], s.Take(1))
	return int(b[0]) % n
}

// Pick returns one of the options.
func Pick[T any](s *Script, options ...T) T { return options[s.Below(len(options))] }
