package tree

import "github.com/zooid/zooid/acl"

// The approximate memory, in bytes, that a value takes beyond its text.
const (
	znodeOverhead     = 100
	transientOverhead = 200 // such a znode also has an extra, and an entry in an index
	aclOverhead       = 100
	aclEntryOverhead  = 48
)

// A Footprint estimates memory, in bytes. It also exceeds the size of a snapshot of the same znodes.
type Footprint struct {
	// Total counts the znodes' paths and data, the distinct ACLs, and a fixed overhead for each of them.
	Total int64
	// Transient is the part of Total that ephemeral znodes and containers take. They disappear without being deleted
	// by a client.
	Transient int64
}

// Footprint returns an estimate of the memory that the tree takes.
func (t *DataTree) Footprint() Footprint {
	extra := t.transients.count * (transientOverhead - znodeOverhead)
	return Footprint{
		Total:     t.bytes + int64(t.Len())*znodeOverhead + extra + t.aclBytes,
		Transient: t.transients.bytes + t.transients.count*transientOverhead,
	}
}

func (l lifetime) transient() bool { return l == untilSessionEnds || l == untilEmptied }

// countTransient adds a znode to t.transients if sign is 1, and subtracts it if sign is -1. It ignores a znode that is
// not transient.
func (t *DataTree) countTransient(n *node, sign int64) {
	if t.lifetimeOf(n).transient() {
		t.transients.count += sign
		t.transients.bytes += sign * int64(len(n.content()))
	}
}

func aclFootprint(list acl.List) int64 {
	size := int64(aclOverhead)
	for _, e := range list {
		size += aclEntryOverhead + int64(len(e.Scheme)+len(e.ID))
	}
	return size
}

// Growth estimates by how much the footprint would change if ops were applied now, as by [DataTree.Multi]. It also
// returns the index of the first operation that adds to the footprint, or -1. It makes none of the operations'
// checks, and ignores that an ACL may be freed.
//
// A Create of a znode that exists counts as replacing that znode, and a SetData of a missing znode as creating it.
// The estimate then remains useful if an earlier write, which has yet to be applied, makes the operation succeed.
func (t *DataTree) Growth(ops []Op) (growth Footprint, first int) {
	first = -1
	planned := map[string]plannedZnode{}
	for i := range ops {
		op := &ops[i]
		before, isPlanned := planned[op.Path]
		if !isPlanned {
			before = t.plannedZnode(op.Path)
		}
		after := before
		switch op.Kind {
		case Create:
			after = plannedZnode{content: len(op.Path) + len(op.Data), transient: op.Mode.lifetime().transient()}
		case SetData:
			after.content = len(op.Path) + len(op.Data)
		case Delete:
			after = plannedZnode{}
		}
		if op.Kind == Create && op.Mode.Sequential() {
			before = plannedZnode{} // the znode gets a path of its own
		} else {
			planned[op.Path] = after
		}
		change := after.size() - before.size() + t.newACLFootprint(op)
		growth.Total += change
		if after.transient || after.content == 0 && before.transient {
			growth.Transient += change
		}
		if change > 0 && first < 0 {
			first = i
		}
	}
	return growth, first
}

// A plannedZnode is what Growth needs to know about a znode. The zero value stands for a missing znode.
type plannedZnode struct {
	content   int // the length of the path and the data
	transient bool
}

func (t *DataTree) plannedZnode(path string) plannedZnode {
	at := t.find(path)
	if at == none {
		return plannedZnode{}
	}
	n := t.nodes.get(at)
	return plannedZnode{content: len(n.content()), transient: t.lifetimeOf(n).transient()}
}

func (z plannedZnode) size() int64 {
	switch {
	case z.content == 0:
		return 0
	case z.transient:
		return int64(z.content) + transientOverhead
	default:
		return int64(z.content) + znodeOverhead
	}
}

// newACLFootprint returns the footprint of the ACL that op would add, or 0 if it has none or a znode already has it.
func (t *DataTree) newACLFootprint(op *Op) int64 {
	if op.Kind != Create && op.Kind != SetACL {
		return 0
	}
	if _, shared := t.aclIDs[string(appendACL(nil, op.ACL))]; shared {
		return 0
	}
	return aclFootprint(op.ACL)
}
