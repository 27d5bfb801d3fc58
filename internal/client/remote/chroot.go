package remote

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
)

var errDeletesRoot = fmt.Errorf("%w: a client cannot delete its chroot", tree.ErrBadArguments)

// A Chroot is the path on the server that a client uses as its root. It is empty if the client uses the real root.
type Chroot string

// join converts a client's path to the server's.
func (c Chroot) join(path string) string {
	if path == "/" && c != "" {
		return string(c)
	}
	return string(c) + path
}

// strip converts a server's path to the client's, and reports whether the path is inside the chroot. It matches whole
// names only, so "/apple" is not inside "/app".
func (c Chroot) strip(path string) (inner string, inside bool) {
	inner, inside = strings.CutPrefix(path, string(c))
	if inside && inner == "" {
		return "/", true
	}
	return inner, inside && inner[0] == '/'
}

func (c Chroot) joinOp(op *tree.Op) {
	switch op.Mode {
	case tree.PersistentSequential, tree.EphemeralSequential, tree.TTLSequential:
		// For a sequential node, "/" means a child of the root whose whole name is the sequence number.
		op.Path = string(c) + op.Path
	default:
		op.Path = c.join(op.Path)
	}
}

// check refuses a request that would delete the chroot itself, just as a server refuses to delete the real root.
func (c Chroot) check(req *backend.Request) error {
	deletesRoot := func(op tree.Op) bool { return c != "" && op.Kind == tree.Delete && op.Path == "/" }
	if i := slices.IndexFunc(req.Ops, deletesRoot); i >= 0 {
		return &tree.MultiError{Index: i, Err: errDeletesRoot}
	}
	if req.Opcode == zkops.OpDelete && deletesRoot(req.Op) {
		return errDeletesRoot
	}
	return nil
}

// joinRequest returns a copy of req with its paths converted to the server's.
func (c Chroot) joinRequest(req backend.Request) backend.Request {
	if c == "" || req.Opcode == zkops.OpAuth {
		return req
	}
	c.joinOp(&req.Op)
	req.Ops = slices.Clone(req.Ops)
	for i := range req.Ops {
		c.joinOp(&req.Ops[i])
	}
	return req
}

// stripResponse converts the paths that the server has returned, which are those of created nodes, to the client's.
func (c Chroot) stripResponse(call *backend.Call) {
	if call.Path != "" {
		call.Path, _ = c.strip(call.Path)
	}
	for i := range call.Results {
		if call.Ops[i].Kind == tree.Create {
			call.Results[i].Path, _ = c.strip(call.Results[i].Path)
		}
	}
}
