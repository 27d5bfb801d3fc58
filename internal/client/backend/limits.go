package backend

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
)

// The limits on a request, which package client documents. They are checked only when a request is submitted and not
// when it is applied, so a record that is already in a log can always be replayed.
const (
	MaxDataSize     = 1 << 20
	MaxRequestSize  = 4 << 20
	MaxPathSize     = 64 << 10
	MaxPathDepth    = 1 << 10
	MaxMultiOps     = 128 << 10
	MaxACLEntries   = 1 << 10
	MaxIdentities   = 128
	MaxIdentitySize = 4 << 10
	// maxAuthExpansion limits the total size of the identities that replace the "auth" ACL entries of one request.
	maxAuthExpansion = 64 << 20
)

func tooLarge(what string, has int, unit string, limit int, setting string) error {
	return fmt.Errorf("%w: %s has %d %s, and the limit is %d (%s)", ErrTooLarge, what, has, unit, limit, setting)
}

// CheckSize applies all the limits that do not depend on the caller's identities. Like every check in this file, it
// returns nil or an error that wraps [ErrTooLarge].
func (r *Request) CheckSize() error { return cmp.Or(r.CheckBytes(), r.CheckShape(nil)) }

// CheckBytes applies MaxDataSize and MaxRequestSize. A client port may replace these two limits with its own.
func (r *Request) CheckBytes() error {
	total := zkops.SizeOfRequest(&r.Op, r.Ops)
	largest := len(r.Op.Data)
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

// CheckShape refuses a write that would cost far more to apply than its size suggests: one with too many operations or
// ACL entries, too long or deep a path, or "auth" ACL entries that expand to too many of the caller's identities.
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
		return tooLarge("the expansion of the auth ACL entries", expansion, "bytes", maxAuthExpansion, "not a setting")
	}
	return err
}

// CheckSteps checks the number of operations in a multi.
func CheckSteps(steps int) error {
	if steps > MaxMultiOps {
		return tooLarge("the multi", steps, "operations", MaxMultiOps, "MaxMultiOps")
	}
	return nil
}

// checkOp checks the ACL and the path of one operation. It returns the total size of the identities that replace the
// operation's "auth" ACL entries.
func checkOp(op *tree.Op, caller acl.Caller) (expansion int, err error) {
	entries := len(op.ACL)
	for _, e := range op.ACL {
		if e.Scheme != acl.Auth {
			continue
		}
		// An auth entry becomes one entry for each identity. Counting stops at the limit, to bound the cost of the check.
		for i := 0; i < len(caller) && entries <= MaxACLEntries; i++ {
			if i > 0 { // The first identity takes the place of the auth entry itself.
				entries++
			}
			expansion += len(caller[i].ID)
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

// CheckPath checks a path that the server will store: the path of a new znode or of a watch.
func CheckPath(path string) error { return checkPath(path, 0) }

// checkPath checks a path that the server will extend by a suffix of the given length in bytes.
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
