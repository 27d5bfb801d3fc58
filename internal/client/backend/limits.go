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
	// These two limit the total size and the number of the identities that replace the "auth" ACL entries of one
	// request.
	maxAuthExpansion = 64 << 20
	maxAuthEntries   = 512 << 10
)

func tooLarge(what string, has int, unit string, limit int, setting string) error {
	return fmt.Errorf("%w: %s has %d %s, and the limit is %d (%s)", ErrTooLarge, what, has, unit, limit, setting)
}

// CheckSize applies all the limits that do not depend on the caller's identities. The error for an exceeded limit
// wraps [ErrTooLarge], here and in the rest of this file.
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
// It also refuses an ephemeral znode among the quotas, with an error that wraps [tree.ErrBadArguments].
func (r *Request) CheckShape(caller acl.Caller) error {
	if err := CheckSteps(len(r.Ops)); err != nil {
		return err
	}
	var auth expansion
	err := checkOp(&r.Op, caller, &auth)
	for i := 0; i < len(r.Ops) && err == nil; i++ {
		err = checkOp(&r.Ops[i], caller, &auth)
	}
	return err
}

// An expansion counts the identities that replace "auth" ACL entries.
type expansion struct{ entries, bytes int }

func (x *expansion) check() error {
	const what = "the expansion of the auth ACL entries"
	switch {
	case x.bytes > maxAuthExpansion:
		return tooLarge(what, x.bytes, "bytes or more", maxAuthExpansion, "not a setting")
	case x.entries > maxAuthEntries:
		return tooLarge(what, x.entries, "entries or more", maxAuthEntries, "not a setting")
	}
	return nil
}

// CheckSteps checks the number of operations in a multi.
func CheckSteps(steps int) error {
	if steps > MaxMultiOps {
		return tooLarge("the multi", steps, "operations", MaxMultiOps, "MaxMultiOps")
	}
	return nil
}

// checkOp checks the ACL and the path of one operation. It adds the identities that replace the operation's "auth" ACL
// entries to auth.
func checkOp(op *tree.Op, caller acl.Caller, auth *expansion) error {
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
			auth.entries++
			auth.bytes += len(caller[i].ID)
		}
	}
	if entries > MaxACLEntries {
		return tooLarge("the ACL", entries, "entries or more", MaxACLEntries, "MaxACLEntries")
	}
	if op.Kind == tree.Create {
		return cmp.Or(checkCreate(op), auth.check())
	}
	return auth.check()
}

const quotaPath = "/zookeeper/quota"

// A session that owns a znode among the quotas has to delete all its znodes one by one when it ends, because deleting
// that znode may change which quota counts the others.
var errEphemeralQuota = fmt.Errorf("%w: a znode under %s cannot be ephemeral", tree.ErrBadArguments, quotaPath)

func checkCreate(op *tree.Op) error {
	ephemeral := op.Mode == tree.Ephemeral || op.Mode == tree.EphemeralSequential
	switch {
	case ephemeral && strings.HasPrefix(op.Path, quotaPath+"/"):
		return errEphemeralQuota
	case op.Mode.Sequential():
		return checkPath(op.Path, len("0000000000"))
	default:
		return CheckPath(op.Path)
	}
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
