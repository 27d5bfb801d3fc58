package tree

import (
	"encoding/binary"
	"fmt"
	"io"
	"iter"
)

// A View is a read-only copy of a tree at one moment. Any goroutine may use it while the tree continues to
// change. It does not need to be released.
type View struct{ store }

// Freeze returns a view of the tree as it is now. It copies no znodes. Instead, the first later write to each
// page of znodes copies that page. Freeze changes nothing that a read uses, so reads may run meanwhile.
func (t *DataTree) Freeze() *View {
	return &View{store{t.nodes.freeze(), t.extras.freeze(), t.acls.freeze(), t.groups.freeze(), t.dead, t.digest}}
}

// Ephemerals yields the owner and the path of every ephemeral znode, in the order of [DataTree.Walk]. A view has no
// index, so this visits every znode.
func (v *View) Ephemerals() iter.Seq2[int64, string] {
	return func(yield func(int64, string) bool) {
		for n := range v.subtree(v.nodes.get(rootID)) {
			x := v.storedExtra(n)
			if x.lifetime == untilSessionEnds && !yield(x.ownerOrTTL, n.path()) {
				return
			}
		}
	}
}

// WriteTo streams the view as a snapshot that [Load] reads. It buffers its writes.
func (v *View) WriteTo(w io.Writer) (int64, error) {
	flushAt := bufferLen(uint32(v.len()))
	b := append(make([]byte, 0, flushAt+flushAt/4), magic...)
	b = binary.LittleEndian.AppendUint32(b, formatVersion)
	b = binary.LittleEndian.AppendUint32(b, uint32(v.len()))
	b = binary.LittleEndian.AppendUint64(b, v.digest)

	var written int64
	left := v.len()
	aclNumbers := map[id]uint32{}
	for n := range v.subtree(v.nodes.get(rootID)) {
		b = v.appendNode(b, n, aclNumbers)
		left--
		if left > 0 && len(b) < flushAt {
			continue
		}
		count, err := w.Write(b)
		written += int64(count)
		if err != nil {
			return written, fmt.Errorf("write tree: %w", err)
		}
		b = b[:0]
	}
	return written, nil
}

// appendNode appends a znode's row, path and data. aclNumbers holds the ACLs that the snapshot has already
// defined.
func (v *View) appendNode(b []byte, n *node, aclNumbers map[id]uint32) []byte {
	number, known := aclNumbers[n.acl]
	if !known {
		number = uint32(len(aclNumbers))
		aclNumbers[n.acl] = number
	}
	b = appendRow(b, n, v.extraOf(n), number)
	if !known {
		encoded := v.acls.get(n.acl).encoded
		b = append(binary.LittleEndian.AppendUint32(b, uint32(len(encoded))), encoded...)
	}
	return append(b, n.content()...)
}
