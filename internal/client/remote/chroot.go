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

// A Chroot is the path that a client takes for its root, or "".
type Chroot string

func (c Chroot) join(path string) string {
	if path == "/" && c != "" {
		return string(c)
	}
	return string(c) + path
}

// strip matches whole segments only.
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
		op.Path = string(c) + op.Path // "/" is a child of the root here, named by its digits
	default:
		op.Path = c.join(op.Path)
	}
}

// check keeps the root from being deleted, as the real one is.
func (c Chroot) check(req *backend.Request) error {
	deletesRoot := func(op tree.Op) bool { return c != "" && op.Kind == tree.Delete && op.Path == "/" }
	if i := slices.IndexFunc(req.Ops, deletesRoot); i >= 0 {
		return &tree.MultiError{Index: i, Err: errDeletesRoot}
	} else if req.Opcode == zkops.OpDelete && deletesRoot(req.Op) {
		return errDeletesRoot
	}
	return nil
}

// outward returns the request as the server must see it.
func (c Chroot) outward(req backend.Request) backend.Request {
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

// inward strips the paths that the server has made: those of created nodes.
func (c Chroot) inward(call *backend.Call) {
	if call.Path != "" {
		call.Path, _ = c.strip(call.Path)
	}
	for i := range call.Results {
		if call.Ops[i].Kind == tree.Create {
			call.Results[i].Path, _ = c.strip(call.Results[i].Path)
		}
	}
}
