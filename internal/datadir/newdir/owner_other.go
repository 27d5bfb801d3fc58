//go:build !unix

package newdir

// inheritOwner has nothing to do: on Windows a new file takes its access rights from its directory.
func inheritOwner(string) error { return nil }
