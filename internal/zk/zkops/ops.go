package zkops

import (
	"fmt"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/tree"
)

// OpcodeOf returns the opcode for an operation on the tree.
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

// SizeOf returns an upper bound on the encoded size of op, on its own or as a step of a multi.
func SizeOf(op *tree.Op) int {
	const opOverhead, entryOverhead, placeholderSize = 33, 12, 2
	size := opOverhead + len(op.Path) + len(op.Data)
	for _, e := range op.ACL {
		size += entryOverhead + len(e.Scheme) + max(len(e.ID), placeholderSize)
	}
	return size
}

// SizeOfRequest is like SizeOf for a whole request, which has either the single operation op or the steps
// ops.
func SizeOfRequest(op *tree.Op, ops []tree.Op) int {
	size := SizeOf(op)
	for i := range ops {
		size += SizeOf(&ops[i])
	}
	return size
}

// AppendOp appends the body of an operation. Like ReadOp, it chooses the format by the opcode alone and ignores
// op.Kind. The result is therefore always readable, which matters because an unreadable record would stop every
// node.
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
		dst = jute.AppendBuffer(dst, op.Data)
		dst = AppendACL(dst, op.ACL)
		dst = jute.AppendInt(dst, int32(op.Mode))
		if code == OpCreateTTL {
			dst = jute.AppendLong(dst, op.TTL)
		}
		return dst
	}
}

// ReadOp reads the body of an operation into op, which then shares the reader's memory.
func ReadOp(r *jute.Reader, code Opcode, op *tree.Op) error {
	*op = tree.Op{}
	op.Path = r.Text()
	switch code {
	case OpDeleteContainer:
		op.Kind = tree.Reap
	case OpDelete:
		op.Kind = tree.Delete
		op.Version = r.Int()
	case OpCheck:
		op.Kind = tree.Check
		op.Version = r.Int()
	case OpSetData:
		op.Kind = tree.SetData
		op.Data = r.Buffer()
		op.Version = r.Int()
	case OpDescribe:
		op.Kind = tree.Describe
		op.Data = r.Buffer()
		op.Version = r.Int()
	case OpSetACL:
		op.Kind = tree.SetACL
		op.ACL = ReadACL(r)
		op.Version = r.Int()
	case OpCreate, OpCreate2, OpCreateContainer, OpCreateTTL:
		op.Kind = tree.Create
		op.Data = r.Buffer()
		op.ACL = ReadACL(r)
		op.Mode = tree.Mode(r.Int())
		if code == OpCreateTTL {
			op.TTL = r.Long()
		}
	default:
		return fmt.Errorf("unknown opcode %d", code)
	}
	return r.Err()
}

// AppendMultiHeader appends the header that precedes each step of a multi, and each step of its reply. A header
// whose done flag is set ends the list.
func AppendMultiHeader(dst []byte, code Opcode, done bool, err int32) []byte {
	dst = jute.AppendInt(dst, int32(code))
	dst = jute.AppendBool(dst, done)
	return jute.AppendInt(dst, err)
}

// ReadMultiHeader reads what AppendMultiHeader wrote. It skips the error code, which a failed step repeats in its
// body.
func ReadMultiHeader(r *jute.Reader) (code Opcode, done bool) {
	code = Opcode(r.Int())
	done = r.Bool()
	r.Int()
	return code, done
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
		code, done := ReadMultiHeader(r)
		if done || r.Err() != nil {
			return ops, r.Err()
		}
		ops = append(ops, tree.Op{})
		if err := ReadOp(r, code, &ops[len(ops)-1]); err != nil {
			return nil, err
		}
	}
}

// AppendACL appends an ACL.
//
// The id of an auth entry is replaced by a short placeholder, because users often put a password there and it
// must not reach the log. That id matters only for finding duplicate entries, so equal ids get equal
// placeholders.
func AppendACL(dst []byte, list acl.List) []byte {
	dst = jute.AppendInt(dst, int32(len(list)))
	var placeholders map[string]string
	for _, e := range list {
		if e.Scheme == acl.Auth && e.ID != "" {
			if placeholders == nil {
				placeholders = map[string]string{}
			}
			if placeholders[e.ID] == "" {
				n := len(placeholders)
				placeholders[e.ID] = string([]byte{'0' + byte(n/64%64), '0' + byte(n%64)})
			}
			e.ID = placeholders[e.ID]
		}
		dst = jute.AppendInt(dst, int32(e.Perms))
		dst = jute.AppendString(dst, e.Scheme)
		dst = jute.AppendString(dst, e.ID)
	}
	return dst
}

// ReadACL reads an ACL, whose strings share the reader's memory.
func ReadACL(r *jute.Reader) acl.List {
	const minEntrySize = 12
	list := make(acl.List, r.Count(minEntrySize))
	for i := range list {
		list[i] = acl.Entry{Perms: acl.Perms(r.Int()), Scheme: r.Text(), ID: r.Text()}
	}
	return list
}
