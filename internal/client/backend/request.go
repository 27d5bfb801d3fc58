package backend

import (
	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// A Request is one operation of a session. The opcode decides which of the other fields are used.
type Request struct {
	Opcode zkops.Opcode
	// Linearizable makes a read wait for a barrier (a read-index request) first.
	Linearizable bool
	// Mode holds the kinds of watch that the request adds, checks or removes.
	Mode watch.Mode
	// WantCurrent makes OpAddWatch begin with a Current event.
	WantCurrent bool
	// Op is a single write. A read uses only Op.Path. OpAuth has the scheme in Op.Path and the credential in Op.Data.
	Op tree.Op
	// Ops holds the operations of an OpMulti.
	Ops []tree.Op
	// Watcher, if set, receives the events of the watch that the request sets.
	Watcher Watcher
	*Extras
}

// Extras holds the fields that only a few requests of ZooKeeper's protocol need.
type Extras struct {
	// Identities, if set, are added by an OpAuth in place of a credential.
	Identities []acl.Identity
	// Reads holds the operations of an OpMultiRead, and Answers receives a response for each.
	Reads   []Read
	Answers []Response
	// Watches are the watches that an OpSetWatches restores. Since is the zxid up to which they have had their events.
	Watches []Watch
	Since   int64
}

// A Read is one operation of an OpMultiRead.
type Read struct {
	Opcode zkops.Opcode
	Path   string
}

// A Watch is one watch on one path.
type Watch struct {
	Path string
	Mode watch.Mode
}

// A Response holds the results of a request. The opcode decides which fields are set.
type Response struct {
	// Children also holds the paths of OpGetEphemerals.
	Children []string
	// ACL also holds the identities of OpWhoAmI.
	ACL     acl.List
	Results []tree.Result
	// Node's Stat also holds the count of OpGetAllChildrenNumber, as NumChildren.
	tree.Node
	// Zxid is the last zxid that the server had applied when it answered.
	Zxid int64
	Err  error
}
