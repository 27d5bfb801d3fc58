package core

// A Message travels over a link, which delivers a prefix of what was sent.
type Message struct {
	// SyncAttempt names the learner's attempt to follow that the message belongs to.
	// A link outlives roles, so this is what tells a stale message.
	SyncAttempt uint64
	Body        Body
	Records     []Record // of a Proposal, a Forward or a RepairReply
}

// Body is one of the message types in this file.
type Body interface{ Kind() Kind }

// Kind identifies a type of [Body] on the wire.
type Kind uint8

// Odd kinds go from a leader to a learner.
const (
	kindStatus       Kind = 0
	kindFollowerInfo Kind = 2
	kindLeaderInfo   Kind = 3
	kindAckEpoch     Kind = 4
	kindSnap         Kind = 5
	kindAckSnap      Kind = 6
	kindNewLeader    Kind = 7
	kindAck          Kind = 8
	kindProposal     Kind = 9
	kindForward      Kind = 10
	kindUpToDate     Kind = 11
	kindQuestion     Kind = 12
	kindAnswer       Kind = 13
	kindDismiss      Kind = 15

	// These go between any two nodes that support protocol 2.
	kindRepairRequest Kind = 16
	kindRepairReply   Kind = 17
)

func (k Kind) fromLeader() bool { return k%2 == 1 }

// NewBody returns an empty body of kind k, or nil if there is no such kind.
func (k Kind) NewBody() Body {
	switch k {
	case kindStatus:
		return new(Heartbeat)
	case kindFollowerInfo:
		return new(FollowerInfo)
	case kindLeaderInfo:
		return new(LeaderInfo)
	case kindAckEpoch:
		return new(AckEpoch)
	case kindSnap:
		return new(Snap)
	case kindAckSnap:
		return new(AckSnap)
	case kindNewLeader:
		return new(NewLeader)
	case kindAck:
		return new(Ack)
	case kindProposal:
		return new(Proposal)
	case kindForward:
		return new(Forward)
	case kindUpToDate:
		return new(UpToDate)
	case kindQuestion:
		return new(Question)
	case kindAnswer:
		return new(Answer)
	case kindDismiss:
		return new(Dismiss)
	case kindRepairRequest:
		return new(RepairRequest)
	case kindRepairReply:
		return new(RepairReply)
	}
	return nil
}

// Heartbeat is both heartbeat and vote. It goes to every peer on each tick and
// whenever the stance changes.
type Heartbeat struct {
	NodeState   NodeState
	Checkpoints [2]Checkpoint // the sender's latest checkpoint and its present state
	Tick        uint64
	Echo        uint64 // the last Tick heard from the receiver

	// The rest came with protocol 2.
	Profile   *Profile // nil if it has not changed
	Promise   Promise
	SyncTicks uint64 // how many ticks a sync takes on the sender's disk
	// RolledBackDisk is the receiver's disk id, if the sender knows that disk to be rolled back.
	RolledBackDisk uint64
}

// FollowerInfo opens a join.
type FollowerInfo struct {
	Disk     uint64
	Accepted uint32
	// Desired is the membership that the learner is configured with, unless that is dynamic.
	Desired []Member
}

// LeaderInfo asks for a promise to take nothing from an earlier epoch.
type LeaderInfo struct{ Epoch uint32 }

// AckEpoch gives that promise.
type AckEpoch struct {
	Position Position
	// Fresh is false if the epoch had been promised before, perhaps to a rival.
	Fresh bool
}

// Snap is the next piece of a snapshot.
type Snap struct {
	Zxid       Zxid
	Data       []byte
	Last       bool
	Membership Membership // as of Zxid
}

// AckSnap acknowledges one Snap. For the last one it means "installed".
type AckSnap struct{ Installed bool }

// NewLeader says where the learner's log and the leader's part, and how far the
// learner must get before it holds the leader's history.
type NewLeader struct {
	Mode   SyncMode
	Common Zxid
	Last   Zxid
}

// Proposal carries the records after Prev, possibly none, with the leader's
// news.
type Proposal struct {
	Prev   Zxid
	Commit Zxid
	Round  uint64
}

// Ack is cumulative, so one cannot overtake another.
type Ack struct {
	Durable Zxid
	// Synced acknowledges NewLeader. Without it an Ack only opens the window.
	Synced bool
	Round  uint64
}

// UpToDate lets a learner serve once it has applied Commit.
type UpToDate struct{ Commit Zxid }

// Forward carries a learner's proposals to the leader.
type Forward struct{ size int }

// Question asks the leader for an Answer that a later quorum round confirms.
type Question struct {
	ID uint64
	// Data is for the leader's application. Without it the question is a barrier.
	Data []byte
	// Flush extends a barrier over the proposals that are not committed yet.
	Flush bool
	// Change makes it a request for another membership. The answer is one Verdict.
	Change *Change
	// Successor makes it a request to hand over to that voter. The answer is one Verdict.
	Successor int
}

// Answer is delivered once the asker has applied After.
type Answer struct {
	ID    uint64
	Data  []byte
	After Zxid
}

// Dismiss ends a join.
type Dismiss struct{}

// RepairRequest asks a peer for what damage has taken from the sender's log, which holds Upto.
type RepairRequest struct {
	ID uint64
	// Records says that the records in (After, Upto] will do, or the first few of them.
	Records     bool
	After, Upto Zxid
	// Committed says that Upto is known to be committed.
	Committed bool
	// SnapshotUpto, if not zero, says that a snapshot at a zxid from Upto to this will do.
	SnapshotUpto Zxid
	// Continue asks for the next piece of the snapshot.
	Continue bool

	answered bool
}

// RepairReply carries records or a piece of a snapshot. With neither, the peer cannot help.
type RepairReply struct {
	ID   uint64
	Snap *Snap
}

// Kind implements [Body].
func (*Heartbeat) Kind() Kind { return kindStatus }

// Kind implements [Body].
func (*FollowerInfo) Kind() Kind { return kindFollowerInfo }

// Kind implements [Body].
func (*LeaderInfo) Kind() Kind { return kindLeaderInfo }

// Kind implements [Body].
func (*AckEpoch) Kind() Kind { return kindAckEpoch }

// Kind implements [Body].
func (*Snap) Kind() Kind { return kindSnap }

// Kind implements [Body].
func (*AckSnap) Kind() Kind { return kindAckSnap }

// Kind implements [Body].
func (*NewLeader) Kind() Kind { return kindNewLeader }

// Kind implements [Body].
func (*Proposal) Kind() Kind { return kindProposal }

// Kind implements [Body].
func (*Ack) Kind() Kind { return kindAck }

// Kind implements [Body].
func (*UpToDate) Kind() Kind { return kindUpToDate }

// Kind implements [Body].
func (*Forward) Kind() Kind { return kindForward }

// Kind implements [Body].
func (*Question) Kind() Kind { return kindQuestion }

// Kind implements [Body].
func (*Answer) Kind() Kind { return kindAnswer }

// Kind implements [Body].
func (*Dismiss) Kind() Kind { return kindDismiss }

// Kind implements [Body].
func (*RepairRequest) Kind() Kind { return kindRepairRequest }

// Kind implements [Body].
func (*RepairReply) Kind() Kind { return kindRepairReply }
