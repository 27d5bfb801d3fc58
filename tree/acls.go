package tree

import (
	"encoding/binary"
	"strings"

	"github.com/zooid/zooid/acl"
)

// A sharedACL is stored once for all the znodes that have it.
type sharedACL struct {
	list    acl.List // immutable; its strings are slices of encoded
	encoded string
	sum     uint32 // checksum(encoded)
	users   uint32
}

func (s *store) aclOf(n *node) acl.List { return s.acls.get(n.acl).list }

// retainACL counts one more user of list, and copies it if that is the first.
func (t *DataTree) retainACL(list acl.List) id {
	t.aclScratch = appendACL(t.aclScratch[:0], list)
	at, ok := t.aclIDs[string(t.aclScratch)]
	if !ok {
		encoded := string(t.aclScratch)
		at = t.acls.add(&sharedACL{list: decodeACL(encoded), encoded: encoded, sum: checksum(encoded)})
		t.aclIDs[encoded] = at
	}
	t.acls.edit(at).users++
	return at
}

func (t *DataTree) releaseACL(at id) {
	shared := t.acls.edit(at)
	if shared.users--; shared.users == 0 {
		delete(t.aclIDs, shared.encoded)
		t.acls.remove(at)
	}
}

// replaceACL takes a node that came from beginEdit.
func (t *DataTree) replaceACL(n *node, list acl.List, aversion int32) {
	old := n.acl
	n.acl = t.retainACL(list)
	t.releaseACL(old)
	t.editExtra(n).aversion = aversion
}

// appendACL writes, for each entry, its permissions and the length of its id as
// 32 bits each, then "scheme:id". No valid scheme holds a colon.
func appendACL(b []byte, list acl.List) []byte {
	for _, e := range list {
		b = binary.LittleEndian.AppendUint32(b, uint32(e.Perms))
		b = binary.LittleEndian.AppendUint32(b, uint32(len(e.ID)))
		b = append(append(append(b, e.Scheme...), ':'), e.ID...)
	}
	return b
}

// decodeACL undoes appendACL, and returns nil if encoded is malformed.
func decodeACL(encoded string) acl.List {
	var list acl.List
	for encoded != "" {
		var numbers [8]byte
		scheme, rest, ok := strings.Cut(encoded[copy(numbers[:], encoded):], ":")
		perms, idLen := binary.LittleEndian.Uint32(numbers[:]), binary.LittleEndian.Uint32(numbers[4:])
		if !ok || int64(idLen) > int64(len(rest)) {
			return nil
		}
		list = append(list, acl.Entry{Scheme: scheme, ID: rest[:idLen], Perms: acl.Perms(perms)})
		encoded = rest[idLen:]
	}
	return list
}
