package tree

import (
	"encoding/binary"
	"strings"

	"github.com/zooid/zooid/acl"
)

// A sharedACL is an ACL that is stored once for all the znodes that have it.
type sharedACL struct {
	list    acl.List // immutable; its strings are substrings of encoded
	encoded string
	sum     uint32 // checksum(encoded)
	refs    uint32 // the number of znodes and undos that have this ACL
}

func (s *store) aclOf(n *node) acl.List { return s.acls.get(n.acl).list }

// retainACL adds a reference to the shared copy of list, which it creates if needed, and returns its id.
func (t *DataTree) retainACL(list acl.List) id {
	t.aclScratch = appendACL(t.aclScratch[:0], list)
	at, ok := t.aclIDs[string(t.aclScratch)]
	if !ok {
		encoded := string(t.aclScratch)
		at = t.acls.add(&sharedACL{list: decodeACL(encoded), encoded: encoded, sum: checksum(encoded)})
		t.aclIDs[encoded] = at
		t.aclBytes += aclFootprint(list)
	}
	return t.retainShared(at)
}

// retainShared adds a reference to a shared ACL, and returns its argument.
func (t *DataTree) retainShared(at id) id {
	t.acls.edit(at).refs++
	return at
}

// releaseACL removes a reference to a shared ACL, and frees the ACL if that was the last one.
func (t *DataTree) releaseACL(at id) {
	shared := t.acls.edit(at)
	shared.refs--
	if shared.refs == 0 {
		delete(t.aclIDs, shared.encoded)
		t.aclBytes -= aclFootprint(shared.list)
		t.acls.remove(at)
	}
}

// replaceACL sets the ACL and the ACL version of n, which must come from beginEdit. The znode takes over the
// caller's reference to the new ACL.
func (t *DataTree) replaceACL(n *node, shared id, aversion int32) {
	t.releaseACL(n.acl)
	n.acl = shared
	t.editExtra(n).aversion = aversion
}

// appendACL appends the encoding of list. Each entry is its permissions and the length of its id, 32 bits
// each, followed by "scheme:id". This is unambiguous because no valid scheme contains a colon.
func appendACL(b []byte, list acl.List) []byte {
	for _, e := range list {
		b = binary.LittleEndian.AppendUint32(b, uint32(e.Perms))
		b = binary.LittleEndian.AppendUint32(b, uint32(len(e.ID)))
		b = append(append(append(b, e.Scheme...), ':'), e.ID...)
	}
	return b
}

// decodeACL reverses appendACL. It returns nil if encoded is malformed.
func decodeACL(encoded string) acl.List {
	var list acl.List
	for encoded != "" {
		var numbers [8]byte
		n := copy(numbers[:], encoded)
		scheme, rest, ok := strings.Cut(encoded[n:], ":")
		perms := binary.LittleEndian.Uint32(numbers[:])
		idLen := binary.LittleEndian.Uint32(numbers[4:])
		if !ok || int64(idLen) > int64(len(rest)) {
			return nil
		}
		list = append(list, acl.Entry{Scheme: scheme, ID: rest[:idLen], Perms: acl.Perms(perms)})
		encoded = rest[idLen:]
	}
	return list
}
