package tree

// Stat is the metadata of a znode. Times are milliseconds since 1970.
type Stat struct {
	Czxid, Mzxid int64 // the zxids of the transactions that created the znode and last set its data
	Ctime, Mtime int64 // the times of those transactions

	Version  int32 // increases with each SetData
	Cversion int32 // increases with each creation and deletion of a child
	Aversion int32 // increases with each SetACL

	EphemeralOwner int64 // the session that owns the znode, or 0 if it is not ephemeral
	DataLength     int32
	NumChildren    int32
	Pzxid          int64 // the zxid of the latest creation or deletion of a child; initially Czxid
}

// Data is the value of a znode. It is immutable and shares the tree's storage, so a caller can get it while
// holding a lock and copy it after releasing the lock. As in ZooKeeper, null data differs from empty data.
// The zero Data is null.
type Data struct {
	bytes   string
	notNull bool
}

// NewData returns a copy of b as a Data, which is null if b is nil.
func NewData(b []byte) Data { return Data{string(b), b != nil} }

// Bytes returns a copy of d. The copy is nil only if d is null.
func (d Data) Bytes() []byte {
	if d.IsNull() {
		return nil
	}
	return []byte(d.bytes)
}

// String returns the bytes of d without copying them. Null gives "".
func (d Data) String() string { return d.bytes }

// Len returns the number of bytes in d.
func (d Data) Len() int { return len(d.bytes) }

// IsNull reports whether d is null, as opposed to merely empty.
func (d Data) IsNull() bool { return !d.notNull }

// A Node is a znode as [DataTree.Walk] found it.
type Node struct {
	Path string
	Data Data
	Stat Stat
}
