package wire

import (
	"errors"
	"strings"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// ErrUnknownOpcode ends a connection, after its reply.
var ErrUnknownOpcode = errors.Join(errors.ErrUnsupported, errors.New("unknown opcode"))

// An Exchange is a request as a server sees it: the call, and the form that its reply
// must take.
type Exchange struct {
	backend.Call
	Xid int32
	// WireOpcode is the opcode on the wire, where the call's is the one for the log.
	WireOpcode zkops.Opcode
	// Token is that of an OpSASL, first the client's and then the server's.
	Token []byte

	steps []zkops.Opcode // of a multi, as asked
}

// ReadRequest decodes the body of a request whose header is in x. A write shares the
// reader's memory, and anything else does not. watcher is the connection's.
func (x *Exchange) ReadRequest(r *jute.Reader, watcher backend.Watcher) error {
	x.Opcode = x.WireOpcode
	switch x.WireOpcode {
	case zkops.OpCreate, zkops.OpCreate2, zkops.OpCreateContainer, zkops.OpCreateTTL, zkops.OpDelete, zkops.OpSetData, zkops.OpSetACL:
		err := readWrite(r, x.WireOpcode, &x.Op)
		// Outside a multi, the opcode decides whether it is a container.
		if x.WireOpcode == zkops.OpCreateContainer && x.Op.Mode == tree.Persistent {
			x.Op.Mode = tree.Container
		} else if x.WireOpcode != zkops.OpCreateContainer && x.Op.Mode == tree.Container {
			x.Op.Mode = tree.Persistent
		}
		x.Opcode = zkops.OpcodeOf(&x.Op)
		return err
	case zkops.OpMulti, zkops.OpMultiRead:
		return x.readMulti(r)
	case zkops.OpExists, zkops.OpGetData, zkops.OpGetChildren, zkops.OpGetChildren2:
		if x.Op.Path = readPath(r); r.Bool() {
			x.Watcher = watcher
		}
	case zkops.OpGetACL, zkops.OpSync, zkops.OpGetAllChildrenNumber:
		x.Op.Path = readPath(r)
	case zkops.OpGetEphemerals:
		prefix := r.Text()
		if bare := strings.TrimSpace(prefix); bare != "" && bare != "/" {
			x.Op.Path = strings.Clone(prefix)
		}
	case zkops.OpAddWatch:
		x.Watcher, x.Op.Path, x.Mode = watcher, readPath(r), readMode(r, addWatchModes[:])
	case zkops.OpCheckWatches, zkops.OpRemoveWatches:
		x.Watcher, x.Op.Path, x.Mode = watcher, readPath(r), readMode(r, watcherTypes[:])
	case zkops.OpSetWatches, zkops.OpSetWatches2:
		x.Opcode, x.Watcher = zkops.OpSetWatches, watcher
		x.readWatches(r)
	case zkops.OpAuth:
		r.Int()
		x.Op.Path, x.Op.Data = r.Text(), r.Buffer()
	case zkops.OpSASL:
		x.Token = r.Buffer()
	case zkops.OpPing, zkops.OpWhoAmI, zkops.OpCloseSession, zkops.OpReconfig, zkops.OpBackup: // the port reads a reconfig itself
	default:
		return ErrUnknownOpcode
	}
	return r.Err()
}

func readPath(r *jute.Reader) string {
	if r.AtNull() {
		r.Fail()
	}
	return strings.Clone(r.Text())
}

func readMode(r *jute.Reader, modes []watch.Mode) watch.Mode {
	if n := int(r.Int()); n >= 0 && n < len(modes) && modes[n] != 0 {
		return modes[n]
	}
	r.Fail()
	return 0
}

func readWrite(r *jute.Reader, code zkops.Opcode, op *tree.Op) error {
	// The other three take a null path for a bad one.
	if r.AtNull() && code != zkops.OpSetData && code != zkops.OpSetACL && code != zkops.OpCheck {
		r.Fail()
	}
	err := zkops.ReadOp(r, code, op)
	if code == zkops.OpCreateTTL && op.TTL == 0 {
		op.TTL = -1 // as bad, and not to be mistaken for none
	}
	return err
}

func (x *Exchange) readMulti(r *jute.Reader) error {
	x.Extras = &backend.Extras{}
	for {
		code, done, _ := zkops.Opcode(r.Int()), r.Bool(), r.Int()
		if done || r.Err() != nil {
			return r.Err()
		}
		// A step takes far more room here than on the wire.
		if err := backend.CheckSteps(len(x.steps) + 1); err != nil {
			x.steps, x.Ops, x.Reads = nil, nil, nil
			return err
		}
		x.steps = append(x.steps, code)
		switch reading := x.WireOpcode == zkops.OpMultiRead; {
		case reading && (code == zkops.OpGetData || code == zkops.OpGetChildren):
			x.Reads = append(x.Reads, backend.Read{Opcode: code, Path: readPath(r)})
			r.Bool()
		case !reading && isMultiStep(code):
			x.Ops = append(x.Ops, tree.Op{})
			_ = readWrite(r, code, &x.Ops[len(x.Ops)-1]) // r keeps the error
		default:
			r.Fail()
		}
	}
}

func isMultiStep(code zkops.Opcode) bool {
	switch code {
	case zkops.OpCreate, zkops.OpCreate2, zkops.OpCreateContainer, zkops.OpCreateTTL, zkops.OpDelete, zkops.OpSetData, zkops.OpCheck:
		return true
	default:
		return false
	}
}

func (x *Exchange) readWatches(r *jute.Reader) {
	x.Extras = &backend.Extras{Since: r.Long()}
	lists := setWatchesLists[:]
	if x.WireOpcode == zkops.OpSetWatches {
		lists = lists[:3]
	}
	for _, mode := range lists {
		if r.AtNull() {
			r.Fail()
		}
		for _, path := range readStrings(r) {
			x.Watches = append(x.Watches, backend.Watch{Path: path, Mode: mode})
		}
	}
}

// ReleaseData lets go of what a completed write shares with its frame and with the tree, which
// a reply that waits to be sent would otherwise keep alive.
func (x *Exchange) ReleaseData() {
	shed := func(op *tree.Op, path *string) {
		if *op = (tree.Op{Kind: op.Kind, Mode: op.Mode}); op.Kind == tree.Create {
			*path = strings.Clone(*path)
		} else {
			*path = ""
		}
	}
	if x.Op.Kind != 0 {
		shed(&x.Op, &x.Path)
	}
	for i := range x.Ops {
		path := new(string)
		if x.Err == nil {
			path = &x.Results[i].Path
		}
		shed(&x.Ops[i], path)
	}
}

// AppendReply appends the frame that answers a completed call, whose error has the
// given code.
func (x *Exchange) AppendReply(dst []byte, zxid int64, code Code) []byte {
	start := len(dst)
	if failed, ok := errors.AsType[*tree.MultiError](x.Err); ok {
		return EndFrame(x.appendFailedMulti(ReplyHeader{x.Xid, zxid, 0}.Append(dst), failed.Index, code), start)
	}
	dst = ReplyHeader{x.Xid, zxid, code}.Append(dst)
	switch {
	case x.WireOpcode == zkops.OpSASL:
		dst = jute.AppendBuffer(dst, x.Token)
	case code != 0:
	case x.WireOpcode == zkops.OpMulti || x.WireOpcode == zkops.OpMultiRead:
		dst = x.appendMulti(dst)
	default:
		dst = appendBody(dst, x.WireOpcode, &x.Call)
	}
	return EndFrame(dst, start)
}

func appendBody(dst []byte, asked zkops.Opcode, c *backend.Call) []byte {
	switch asked {
	case zkops.OpCreate:
		return jute.AppendString(dst, c.Path)
	case zkops.OpCreate2, zkops.OpCreateContainer, zkops.OpCreateTTL:
		return appendStat(jute.AppendString(dst, c.Path), &c.Stat)
	case zkops.OpExists, zkops.OpSetData, zkops.OpSetACL:
		return appendStat(dst, &c.Stat)
	case zkops.OpGetData, zkops.OpReconfig:
		return appendStat(appendData(dst, c.Data), &c.Stat)
	case zkops.OpBackup:
		return appendData(dst, c.Data)
	case zkops.OpGetACL:
		return appendStat(zkops.AppendACL(dst, c.ACL), &c.Stat)
	case zkops.OpGetChildren, zkops.OpGetEphemerals:
		return appendStrings(dst, c.Children)
	case zkops.OpGetChildren2:
		return appendStat(appendStrings(dst, c.Children), &c.Stat)
	case zkops.OpSync:
		return jute.AppendString(dst, c.Op.Path)
	case zkops.OpGetAllChildrenNumber:
		return jute.AppendInt(dst, c.Stat.NumChildren)
	case zkops.OpAddWatch:
		return jute.AppendInt(dst, 0)
	case zkops.OpWhoAmI:
		dst = jute.AppendInt(dst, int32(len(c.ACL)))
		for _, who := range c.ACL {
			if who.Scheme == acl.Digest {
				who.ID, _, _ = strings.Cut(who.ID, ":")
			}
			dst = jute.AppendString(jute.AppendString(dst, who.Scheme), who.ID)
		}
	}
	return dst
}

func (x *Exchange) appendMulti(dst []byte) []byte {
	c := new(backend.Call)
	for i, step := range x.steps {
		if x.WireOpcode == zkops.OpMultiRead {
			c.Response = x.Answers[i]
		} else {
			c.Path, c.Stat = x.Results[i].Path, x.Results[i].Stat
			if x.Ops[i].Kind == tree.Create && (step != zkops.OpCreate || x.Ops[i].Mode >= tree.Container) {
				step = zkops.OpCreate2
			}
		}
		if code, _ := CodeOf(c.Err); code != 0 {
			dst = appendFailedStep(dst, code)
		} else {
			dst = appendBody(zkops.AppendMultiHeader(dst, step, false, 0), step, c)
		}
	}
	return zkops.AppendMultiHeader(dst, zkops.OpError, true, -1)
}

func (x *Exchange) appendFailedMulti(dst []byte, failed int, code Code) []byte {
	for i := range x.steps {
		switch {
		case i < failed:
			dst = appendFailedStep(dst, 0)
		case i == failed:
			dst = appendFailedStep(dst, code)
		default:
			dst = appendFailedStep(dst, RuntimeInconsistency)
		}
	}
	return zkops.AppendMultiHeader(dst, zkops.OpError, true, -1)
}

func appendFailedStep(dst []byte, code Code) []byte {
	return jute.AppendInt(zkops.AppendMultiHeader(dst, zkops.OpError, false, int32(code)), int32(code))
}
