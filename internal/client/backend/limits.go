package backend

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
)

// The limits on a request. They hold at admission only, so whatever is in a log can be
// replayed. Package client documents them.
const (
	MaxDataSize     = 1 << 20
	MaxRequestSize  = 4 << 20
	MaxPathSize     = 64 << 10
	MaxPathDepth    = 1 << 10
	MaxMultiOps     = 128 << 10
	MaxACLEntries   = 1 << 10
	MaxIdentities   = 128
	MaxIdentitySize = 4 << 10
	// maxAuthExpansion bounds what the auth entries of one request stand for.
	maxAuthExpansion = 64 << 20
)

func tooLarge(what string, has int, unit string, limit int, setting string) error {
	return fmt.Errorf("%w: %s has %d %s, and the limit is %d (%s)", ErrTooLarge, what, has, unit, limit, setting)
}

// CheckSize makes the checks that do not depend on the caller. Each check returns an error
// that wraps [ErrTooLarge], or nil.
func (r *Request) CheckSize() error { return cmp.Or(r.CheckBytes(), r.CheckShape(nil)) }

// CheckBytes applies the limits that a client port may replace with its own.
func (r *Request) CheckBytes() error {
	total, largest := zkops.SizeOfRequest(&r.Op, r.Ops), len(r.Op.Data)
	for i := range r.Ops {
		largest = max(largest, len(r.Ops[i].Data))
	}
	switch {
	case largest > MaxDataSize:
		return tooLarge("the value", largest, "bytes", MaxDataSize, "1 MiB, MaxDataSize")
	case total > MaxRequestSize:
		return tooLarge("the request", total, "bytes", MaxRequestSize, "4 MiB, MaxRequestSize")
	}
	return nil
}

// CheckShape refuses a write that would cost far more than its bytes when caller made it.
func (r *Request) CheckShape(caller acl.Caller) error {
	if err := CheckSteps(len(r.Ops)); err != nil {
		return err
	}
	expansion, err := checkOp(&r.Op, caller)
	for i := 0; i < len(r.Ops) && err == nil; i++ {
		var more int
		more, err = checkOp(&r.Ops[i], caller)
		expansion += more
	}
	if err == nil && expansion > maxAuthExpansion {
		return tooLarge("what its auth entries stand for", expansion, "bytes", maxAuthExpansion, "not a setting")
	}
	return err
}

// CheckSteps checks the length of a multi.
func CheckSteps(steps int) error {
	if steps > MaxMultiOps {
		return tooLarge("the multi", steps, "operations", MaxMultiOps, "MaxMultiOps")
	}
	return nil
}

// checkOp returns the bytes that the op's auth entries stand for.
func checkOp(op *tree.Op, caller acl.Caller) (expansion int, err error) {
	entries := len(op.ACL)
	for _, e := range op.ACL {
		for i := 0; e.Scheme == acl.Auth && i < len(caller) && entries <= MaxACLEntries; i++ {
			entries, expansion = entries+min(i, 1), expansion+len(caller[i].ID)
		}
	}
	switch {
	case entries > MaxACLEntries:
		return 0, tooLarge("the ACL", entries, "entries or more", MaxACLEntries, "MaxACLEntries")
	case op.Kind == tree.Create && op.Mode.Sequential():
		return expansion, checkPath(op.Path, len("0000000000"))
	case op.Kind == tree.Create:
		return expansion, CheckPath(op.Path)
	}
	return expansion, nil
}

// CheckPath checks a path that is to be kept: that of a new znode, or of a watch.
func CheckPath(path string) error { return checkPath(path, 0) }

func checkPath(path string, suffix int) error {
	if size := len(path) + suffix; size > MaxPathSize {
		return tooLarge("the path", size, "bytes", MaxPathSize, "MaxPathSize")
	}
	if depth := strings.Count(path, "/"); depth > MaxPathDepth {
		return tooLarge("the path", depth, "names", MaxPathDepth, "MaxPathDepth")
	}
	return nil
}

// CheckCaller checks the identities of a session.
func CheckCaller(caller acl.Caller) error {
	if len(caller) > MaxIdentities {
		return tooLarge("the session", len(caller), "identities", MaxIdentities, "MaxIdentities")
	}
	for _, who := range caller {
		if len(who.ID) > MaxIdentitySize {
			return tooLarge("the identity", len(who.ID), "bytes", MaxIdentitySize, "MaxIdentitySize")
		}
	}
	return nil
}
