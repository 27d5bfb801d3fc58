//go:build !linux && !darwin && !windows

package txnlog

import (
	"errors"
	"io/fs"
)

func freeSpace(string) (int64, error) { return 0, errors.ErrUnsupported }

func allocatedSize(info fs.FileInfo) int64 { return info.Size() }

func isOutOfSpace(error) bool { return false }
