//go:build !unix

package clientport

// DefaultMaxConns returns the default for [Settings.MaxConns]. It is a constant, because this system reports
// no limit on file descriptors.
func DefaultMaxConns() int { return defaultMaxConnsCap }
