package txnlog

import "fmt"

// A Zxid identifies a record. It has the epoch of the record's leader in the high 32 bits, and a counter in
// the low 32. Counters start at 1 in each epoch and have no holes. The zero Zxid comes before every record.
type Zxid int64

// NewZxid returns the zxid of the given record of an epoch.
func NewZxid(epoch, counter uint32) Zxid { return Zxid(epoch)<<32 | Zxid(counter) }

// Epoch returns the epoch of the leader that issued z.
func (z Zxid) Epoch() uint32 { return uint32(z >> 32) }

// Counter returns the position of z within its epoch.
func (z Zxid) Counter() uint32 { return uint32(z) }

// Follows reports whether z may come directly after prev in a log.
func (z Zxid) Follows(prev Zxid) bool {
	if z.Epoch() == prev.Epoch() {
		return z == prev+1
	}
	return z > prev && z.Counter() == 1
}

// String returns "epoch.counter".
func (z Zxid) String() string { return fmt.Sprintf("%d.%d", z.Epoch(), z.Counter()) }

// A Record is one entry of the log.
type Record struct {
	Zxid Zxid
	// Time is the leader's wall clock, in milliseconds since 1970.
	Time int64
	// Control marks a record of the replication protocol itself, such as a
	// change of membership.
	Control bool
	Data    []byte
}
