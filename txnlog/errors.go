package txnlog

import (
	"errors"
	"fmt"
)

var (
	// ErrPurged means that the requested records or snapshot have been removed from the log.
	ErrPurged = errors.New("txnlog: purged")
	// ErrLocked means that another Log has the directory open.
	ErrLocked = errors.New("directory is in use")
	// ErrDiskFull means that a write has found no space. Unlike other failures, it leaves the log usable.
	ErrDiskFull = errors.New("the disk is full")

	errClosed   = errors.New("txnlog: log is closed")
	errFinished = errors.New("txnlog: snapshot is already finished")
)

// A DamageError reports that data which had been durable is corrupt or missing.
type DamageError struct {
	File   string // the path, directory included
	Offset int64
	Reason string
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("txnlog: %q is damaged at offset %d: %s", e.File, e.Offset, e.Reason)
}

func damaged(path string, offset int64, format string, args ...any) *DamageError {
	return &DamageError{File: path, Offset: offset, Reason: fmt.Sprintf(format, args...)}
}

func missingFile(path string) *DamageError { return damaged(path, 0, "the file is missing") }

func foreignHeader(path string, offset int64) *DamageError {
	return damaged(path, offset, "the header belongs to another segment")
}

// unlessDamage returns nil if err is a DamageError, and err otherwise.
func unlessDamage(err error) error {
	if asDamage(err) != nil {
		return nil
	}
	return err
}

// asDamage returns the DamageError in err, or nil.
func asDamage(err error) *DamageError {
	damage, _ := errors.AsType[*DamageError](err)
	return damage
}

// wrap adds the package's name to an error. If err is nil or a DamageError, it is returned unchanged.
func wrap(err error) error {
	if err == nil || asDamage(err) != nil {
		return err
	}
	return fmt.Errorf("txnlog: %w", err)
}
