package tree

import (
	"fmt"

	"github.com/zooid/zooid/acl"
)

// AnyVersion is the one [Op.Version] that matches every version.
const AnyVersion int32 = -1

// An OpKind says what an [Op] does, and so which of its fields count.
type OpKind uint8

// The kinds of operation.
const (
	// Create makes a znode from Path, Data, ACL, Mode and TTL.
	Create OpKind = iota + 1
	// Delete removes the childless znode at Path if it has that Version.
	Delete
	// SetData stores Data at Path if the znode has that Version.
	SetData
	// SetACL stores ACL at Path if the znode's Aversion is Version.
	SetACL
	// Check fails unless the znode at Path has that Version.
	Check
	// Reap removes the container or TTL znode at Path if it is still due at
	// [Txn.Time], whoever the caller is. One that has gained a child gives
	// [ErrNotEmpty], and any other that is not due gives [ErrBadVersion].
	Reap
	// Describe sets the data of [ConfigPath], whatever its ACL, and gives it the version
	// -1 that it has in a ZooKeeper ensemble. It is for the server, as Reap is.
	Describe
)

// An Op is one operation on a tree.
type Op struct {
	Kind    OpKind
	Path    string
	Data    []byte // nil is null
	ACL     acl.List
	Mode    Mode
	TTL     int64 // in milliseconds, from 1 to MaxTTL for the TTL modes and else 0
	Version int32
}

// A Txn is the circumstances of a write, which must be the same on every replica.
type Txn struct {
	Zxid    int64
	Time    int64 // milliseconds since 1970
	Session int64 // owns the ephemerals that the write creates
	Caller  acl.Caller
	// EnforceQuotas refuses a write that exceeds a hard limit. Totals are kept either way.
	EnforceQuotas bool
	// Quiet saves the time of reporting: results may be zero, and there are no changes. It
	// alone may differ between replicas.
	Quiet bool
}

// A Result is the outcome of an [Op] that succeeded.
type Result struct {
	Path string // with its suffix, after a sequential Create
	Stat Stat   // just after the Op; zero after Delete and Reap
}

// A Mode says how a znode is named and how long it lives. The values are
// ZooKeeper's create flags: an enumeration, not bits.
type Mode int32

// The modes. A sequential one appends ten digits to the path: the number of
// children that the parent has ever had.
const (
	Persistent Mode = iota // lives until it is deleted
	Ephemeral              // lives as long as its session, and has no children
	PersistentSequential
	EphemeralSequential
	Container // is due for reaping when its last child is gone
	TTL       // is due when it has no children and its data is older than its TTL
	TTLSequential
)

// MaxTTL is the longest TTL that a znode can have, in milliseconds. It is about 34 years.
const MaxTTL int64 = 1<<40 - 1

// A lifetime is what a znode keeps of its Mode. The values are in snapshots.
type lifetime uint8

const (
	untilDeleted lifetime = iota
	untilSessionEnds
	untilEmptied
	untilStale
)

func (m Mode) lifetime() lifetime {
	switch m {
	case Ephemeral, EphemeralSequential:
		return untilSessionEnds
	case Container:
		return untilEmptied
	case TTL, TTLSequential:
		return untilStale
	default:
		return untilDeleted
	}
}

// Sequential reports whether the mode appends digits to the path.
func (m Mode) Sequential() bool {
	return m == PersistentSequential || m == EphemeralSequential || m == TTLSequential
}

func (m Mode) validate(ttl int64) error {
	switch hasTTL := m.lifetime() == untilStale; {
	case m < Persistent || m > TTLSequential:
		return fmt.Errorf("%w: unknown create mode %d", ErrBadArguments, m)
	case hasTTL && (ttl < 1 || ttl > MaxTTL):
		return fmt.Errorf("%w: a TTL must be 1 to %d ms, not %d", ErrBadArguments, MaxTTL, ttl)
	case !hasTTL && ttl != 0:
		return fmt.Errorf("%w: create mode %d takes no TTL", ErrBadArguments, m)
	}
	return nil
}
