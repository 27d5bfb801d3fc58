package tree

import (
	"errors"
	"fmt"

	"github.com/zooid/zooid/acl"
)

// The errors that an operation can return. They do not include the path, because the caller already knows it.
// ErrInvalidACL, ErrQuotaExceeded, ErrBadArguments and ErrBadPath are wrapped with details, so use errors.Is.
var (
	ErrNoNode                  = errors.New("znode does not exist")
	ErrNodeExists              = errors.New("znode already exists")
	ErrBadVersion              = errors.New("version does not match")
	ErrNotEmpty                = errors.New("znode has children")
	ErrNoAuth                  = errors.New("permission denied")
	ErrNoChildrenForEphemerals = errors.New("an ephemeral znode cannot have children")
	ErrInvalidACL              = acl.ErrInvalid
	ErrQuotaExceeded           = errors.New("quota exceeded")
	ErrBadArguments            = errors.New("bad arguments")

	// ErrBadPath wraps ErrBadArguments, so errors.Is matches both.
	ErrBadPath = fmt.Errorf("%w: invalid path", ErrBadArguments)
)

// A MultiError says which operation made [DataTree.Multi] fail.
type MultiError struct {
	Index int // counted from 0
	Err   error
}

func (e *MultiError) Error() string { return fmt.Sprintf("multi: op %d: %v", e.Index, e.Err) }

// Unwrap returns the operation's own error.
func (e *MultiError) Unwrap() error { return e.Err }
