//go:build !linux && !darwin && !windows

package memlimit

func systemLimit() (int64, error) { return 0, nil }
