package zkops

import (
	"cmp"
	"fmt"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/tree"
)

// OpcodeOf returns the opcode that carries an operation on the tree.
func OpcodeOf(op *tree.Op) Opcode {
	switch op.Kind {
	case tree.Delete:
		return OpDelete
	case tree.SetData:
		return OpSetData
	case tree.SetACL:
		return OpSetACL
	case tree.Check:
		return OpCheck
	case tree.Reap:
		return OpDeleteContainer
	case tree.Describe:
		return OpDescribe
	}
	switch {
	case op.TTL != 0:
		return OpCreateTTL
	case op.Mode == tree.Container:
		return OpCreateContainer
	default:
		return OpCreate2
	}
}

// SizeOf returns an upper bound on the encoded size of op, inside a multi or not.
func SizeOf(op *tree.Op) int {
	const opOverhead, entryOverhead, standInSize = 33, 12, 2
	size := opOverhead + len(op.Path) + len(op.Data)
	for _, e := range op.ACL {
		size += entryOverhead + len(e.Scheme) + max(len(e.ID), standInSize)
	}
	return size
}

// SizeOfRequest is SizeOf for a request, which has one operation or the steps of a multi.
func SizeOfRequest(op *tree.Op, ops []tree.Op) int {
	size := SizeOf(op)
	for i := range ops {
		size += SizeOf(&ops[i])
	}
	return size
}

// AppendOp appends an operation's body. It goes by the opcode alone, as ReadOp does: a record that cannot be read
// would stop every node.
func AppendOp(dst []byte, code Opcode, op *tree.Op) []byte {
	dst = jute.AppendString(dst, op.Path)
	switch code {
	case OpDeleteContainer:
		return dst
	case OpDelete, OpCheck:
		return jute.AppendInt(dst, op.Version)
	case OpSetData, OpDescribe:
		return jute.AppendInt(jute.AppendBuffer(dst, op.Data), op.Version)
	case OpSetACL:
		return jute.AppendInt(AppendACL(dst, op.ACL), op.Version)
	default:
		dst = jute.AppendInt(AppendACL(jute.AppendBuffer(dst, op.Data), op.ACL), int32(op.Mode))
		if code == OpCreateTTL {
			dst = jute.AppendLong(dst, op.TTL)
		}
		return dst
	}
}

// ReadOp reads an operation's body, whose memory it shares.
func ReadOp(r *jute.Reader, code Opcode, op *tree.Op) error {
	*op = tree.Op{}
	op.Path = r.Text()
	switch code {
	case OpDeleteContainer:
		op.Kind = tree.Reap
	case OpDelete:
		op.Kind, op.Version = tree.Delete, r.Int()
	case OpCheck:
		op.Kind, op.Version = tree.Check, r.Int()
	case OpSetData:
		op.Kind, op.Data, op.Version = tree.SetData, r.Buffer(), r.Int()
	case OpDescribe:
		op.Kind, op.Data, op.Version = tree.Describe, r.Buffer(), r.Int()
	case OpSetACL:
		op.Kind, op.ACL, op.Version = tree.SetACL, ReadACL(r), r.Int()
	case OpCreate, OpCreate2, OpCreateContainer, OpCreateTTL:
		op.Kind, op.Data, op.ACL, op.Mode = tree.Create, r.Buffer(), ReadACL(r), tree.Mode(r.Int())
		if code == OpCreateTTL {
			op.TTL = r.Long()
		}
	default:
		return fmt.Errorf("unknown opcode %d", code)
	}
	return r.Err()
}

// AppendMultiHeader appends what comes before each step of a multi and of its reply.
func AppendMultiHeader(dst []byte, code Opcode, done bool, err int32) []byte {
	return jute.AppendInt(jute.AppendBool(jute.AppendInt(dst, int32(code)), done), err)
}

// AppendMulti appends the body of a multi.
func AppendMulti(dst []byte, ops []tree.Op) []byte {
	for i := range ops {
		code := OpcodeOf(&ops[i])
		dst = AppendOp(AppendMultiHeader(dst, code, false, -1), code, &ops[i])
	}
	return AppendMultiHeader(dst, OpError, true, -1)
}

func readMulti(r *jute.Reader) (ops []tree.Op, err error) {
	for {
		code, done, _ := Opcode(r.Int()), r.Bool(), r.Int()
		if done || r.Err() != nil {
			return ops, r.Err()
		}
		ops = append(ops, tree.Op{})
		if err := ReadOp(r, code, &ops[len(ops)-1]); err != nil {
			return nil, err
		}
	}
}

// AppendACL appends a list of entries.
func AppendACL(dst []byte, list acl.List) []byte {
	dst = jute.AppendInt(dst, int32(len(list)))
	var standIns map[string]string
	for _, e := range list {
		// The id of an auth entry is where people write their passwords. All that it means is
		// whether the entry repeats another.
		if e.Scheme == acl.Auth && e.ID != "" {
			if standIns == nil {
				standIns = map[string]string{}
			}
			n := len(standIns)
			standIns[e.ID] = cmp.Or(standIns[e.ID], string([]byte{'0' + byte(n/64%64), '0' + byte(n%64)}))
			e.ID = standIns[e.ID]
		}
		dst = jute.AppendString(jute.AppendString(jute.AppendInt(dst, int32(e.Perms)), e.Scheme), e.ID)
	}
	return dst
}

// ReadACL reads a list of entries, whose strings share the reader's memory.
func ReadACL(r *jute.Reader) acl.List {
	list := make(acl.List, r.Count(12))
	for i := range list {
		list[i] = acl.Entry{Perms: acl.Perms(r.Int()), Scheme: r.Text(), ID: r.Text()}
	}
	return list
}
