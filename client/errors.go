package client

import (
	"errors"
	"fmt"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
)

// Refusals. The request has changed nothing. Test for these with [errors.Is].
var (
	ErrNoNode                  = tree.ErrNoNode
	ErrNodeExists              = tree.ErrNodeExists
	ErrBadVersion              = tree.ErrBadVersion
	ErrNotEmpty                = tree.ErrNotEmpty
	ErrNoAuth                  = tree.ErrNoAuth
	ErrNoChildrenForEphemerals = tree.ErrNoChildrenForEphemerals
	ErrInvalidACL              = tree.ErrInvalidACL
	ErrBadArguments            = tree.ErrBadArguments
	ErrBadPath                 = tree.ErrBadPath
	// ErrQuotaExceeded means a hard quota, or the server's limit on sessions or watches.
	ErrQuotaExceeded = tree.ErrQuotaExceeded
	// ErrTooLarge means that a request is over a limit, such as [MaxDataSize] or [MaxPathSize].
	ErrTooLarge = errTooLarge
)

// Errors of the session.
var (
	// ErrSuspended means that a read failed rather than risk a stale answer. It may
	// be made again once the session has resumed.
	ErrSuspended = errSuspended
	// ErrConnectionLost means that a read could not be served in its turn. It may
	// be made again at once.
	ErrConnectionLost = errConnectionLost
	// ErrSessionExpired, ErrAuthFailed and ErrClosed are final for the client.
	ErrSessionExpired = errSessionExpired
	ErrAuthFailed     = acl.ErrAuthFailed
	ErrClosed         = errClosed
	// ErrOutcomeUnknown means that a write may have been, or may yet be, applied.
	// It comes wrapped together with the reason. After any other error, a write has
	// not been applied and never will be. It is the same value as zab.ErrOutcomeUnknown.
	ErrOutcomeUnknown = errOutcomeUnknown
)

var errUnknownOption = fmt.Errorf("%w: an option is nil or unknown", ErrBadArguments)

// An Error says which call failed.
type Error struct {
	Op   string // such as "create"
	Path string // empty for a call that has none, such as a multi
	Err  error
}

func (e *Error) Error() string {
	if multi, ok := errors.AsType[*tree.MultiError](e.Err); ok {
		return multi.Error() // which names the call itself
	}
	if e.Path == "" {
		return fmt.Sprintf("%s: %v", e.Op, e.Err)
	}
	return fmt.Sprintf("%s %.256q: %v", e.Op, e.Path, e.Err)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

func failure(req *backend.Request, err error) error {
	e := &Error{Op: "create", Path: req.Op.Path, Err: err}
	switch req.Opcode {
	case zkops.OpDelete:
		e.Op = "delete"
	case zkops.OpExists:
		e.Op = "exists"
	case zkops.OpGetData:
		e.Op = "get"
	case zkops.OpSetData:
		e.Op = "set"
	case zkops.OpGetACL:
		e.Op = "get ACL"
	case zkops.OpSetACL:
		e.Op = "set ACL"
	case zkops.OpGetChildren2:
		e.Op = "list"
	case zkops.OpAddWatch:
		e.Op = "watch"
	case zkops.OpMulti:
		e.Op = "multi"
	case zkops.OpReconfig:
		e.Op = "reconfig"
	case zkops.OpSync:
		e.Op, e.Path = "sync", ""
	case zkops.OpAuth:
		e.Op, e.Path = "add auth", ""
	}
	return e
}
