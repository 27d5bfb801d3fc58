package main

import (
	"errors"
	"fmt"

	"github.com/zooid/zooid/client"
)

// The exit statuses, which scripts depend on.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitNoNode      = 3
	exitConflict    = 4
	exitDenied      = 5
	exitUnreachable = 6
	exitUnknown     = 7 // a write may or may not have been applied
	exitLockLost    = 8
	exitCannotRun   = 127
)

// A statusError chooses the exit status. Without a cause, nothing is printed.
type statusError struct {
	status int
	cause  error
}

func (e *statusError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

func (e *statusError) Unwrap() error { return e.cause }

// withStatus returns nil for nil.
func withStatus(status int, err error) error {
	if err == nil {
		return nil
	}
	return &statusError{status, err}
}

func usageError(format string, args ...any) error {
	return withStatus(exitUsage, fmt.Errorf(format, args...))
}

func exitStatus(err error) int {
	if chosen, ok := errors.AsType[*statusError](err); ok {
		return chosen.status
	}
	for _, class := range []struct {
		status int
		causes []error
	}{
		{exitUnknown, []error{client.ErrOutcomeUnknown}}, // first, since it wraps others
		{exitUsage, []error{client.ErrBadPath, client.ErrInvalidACL}},
		{exitNoNode, []error{client.ErrNoNode}},
		{exitConflict, []error{client.ErrNodeExists, client.ErrBadVersion, client.ErrNotEmpty, client.ErrReconfigInProgress}},
		{exitDenied, []error{client.ErrNoAuth, client.ErrAuthFailed}},
		{exitUnreachable, []error{client.ErrSuspended, client.ErrConnectionLost, client.ErrSessionExpired}},
	} {
		for _, cause := range class.causes {
			if errors.Is(err, cause) {
				return class.status
			}
		}
	}
	return exitFailure
}
