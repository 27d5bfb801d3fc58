package tree

import (
	"errors"
	"fmt"

	"github.com/zooid/zooid/acl"
)

// The reasons for a refusal. None names the path, which the caller knows.
// ErrInvalidACL, ErrBadArguments and ErrBadPath come wrapped with their cause.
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

	// ErrBadPath is a case of ErrBadArguments, and errors.Is matches both.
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
