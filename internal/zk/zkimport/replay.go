package zkimport

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/internal/zk/zkops"
)

// The types of ZooKeeper's log entries.
const (
	txnCloseSession    = -11
	txnCreateSession   = -10
	txnError           = -1
	txnCreate          = 1
	txnDelete          = 2
	txnSetData         = 5
	txnSetACL          = 7
	txnCheck           = 13
	txnMulti           = 14
	txnCreate2         = 15
	txnReconfig        = 16
	txnCreateContainer = 19
	txnDeleteContainer = 20
	txnCreateTTL       = 21
)

const digestLen = 12

// A txn is a log entry, or one part of a multi, with its body still to be read.
type txn struct {
	session, zxid, time int64
	kind                int32
	body                jute.Reader
}

// replay applies a log entry. The snapshot may hold its effect already, or that of a later
// one, so nothing is compared or refused: each rule converges on the final state.
func (db *database) replay(entry []byte) error {
	t := txn{body: jute.NewReader(entry)}
	r := &t.body
	t.session = r.Long()
	r.Int() // the client's xid
	t.zxid, t.time, t.kind = r.Long(), r.Long(), r.Int()
	if r.Err() != nil {
		return r.Err()
	}
	if t.zxid <= db.base && db.last == db.base {
		return nil
	}
	if !t.follows(db.last) {
		return fmt.Errorf("the log has a gap: zxid %#x comes after %#x", t.zxid, db.last)
	}
	db.last = t.zxid
	if err := db.apply(&t); err != nil || t.kind == txnError {
		return err
	}
	db.expected = digest{}
	if r.Len() >= digestLen {
		db.expected = digest{r.Int(), r.Long()}
	}
	return nil
}

// follows cannot tell whether an epoch's end is missing. The digest can.
func (t *txn) follows(last int64) bool {
	startsEpoch := t.zxid > last && uint32(t.zxid) == 1
	return t.zxid == last+1 || startsEpoch || t.zxid == last && t.kind == txnError
}

func (db *database) apply(t *txn) error {
	r := &t.body
	switch t.kind {
	case txnCreateSession:
		r.Int() // its timeout
		db.sessions[t.session] = struct{}{}
	case txnCloseSession:
		db.closeSession(t)
	case txnCreate, txnCreate2, txnCreateContainer, txnCreateTTL:
		db.create(t)
	case txnDelete, txnDeleteContainer:
		db.delete(r.Text(), t.zxid)
	case txnSetData, txnReconfig:
		if n, data, version := db.znodes[r.Text()], r.Buffer(), r.Int(); n != nil {
			n.data, n.version, n.mzxid, n.mtime = bytes.Clone(data), version, t.zxid, t.time
		}
	case txnSetACL:
		if n, list, aversion := db.znodes[r.Text()], zkops.ReadACL(r), r.Int(); n != nil {
			n.acl, n.aversion = db.share(list), aversion
		}
	case txnCheck:
		_, _ = r.Text(), r.Int()
	case txnError:
	case txnMulti:
		return db.multi(t)
	default:
		return fmt.Errorf("its type, %d, is unknown", t.kind)
	}
	return r.Err()
}

func (db *database) create(t *txn) {
	r := &t.body
	n := &znode{
		path: strings.Clone(r.Text()), data: bytes.Clone(r.Buffer()), acl: db.share(zkops.ReadACL(r)),
		czxid: t.zxid, mzxid: t.zxid, pzxid: t.zxid, ctime: t.time, mtime: t.time,
	}
	if t.kind == txnCreateContainer {
		n.owner = containerOwner
	} else if t.kind != txnCreateTTL && r.Bool() {
		n.owner = t.session
	}
	created := int32(-1)
	if r.Len() > 0 { // the oldest logs lack it
		created = r.Int()
	}
	if t.kind == txnCreateTTL {
		n.owner = ttlOwner | r.Long()
	}

	parent := db.parentOf(n.path)
	if parent == nil {
		return
	}
	if created == -1 {
		created = parent.created + 1
	}
	if created > parent.created {
		parent.created, parent.pzxid = created, t.zxid
	}
	if present := db.znodes[n.path]; present != nil {
		present.acl = n.acl
	} else {
		db.add(n)
	}
}

func (db *database) delete(path string, zxid int64) {
	if parent := db.parentOf(path); parent != nil {
		parent.pzxid = max(parent.pzxid, zxid)
		delete(db.znodes, path)
	}
}

func (db *database) closeSession(t *txn) {
	// The list of paths is optional. One that looked like a digest would hold two empty paths.
	r, ahead := &t.body, t.body
	if onlyDigest := r.Len() == digestLen && ahead.Int() == digestVersion; r.Len() > 0 && !onlyDigest {
		for range r.Count(4) {
			db.delete(r.Text(), t.zxid)
		}
	}
	for _, n := range db.ephemerals[t.session] {
		if db.znodes[n.path] == n {
			db.delete(n.path, t.zxid)
		}
	}
	delete(db.ephemerals, t.session)
	delete(db.sessions, t.session)
}

func (db *database) multi(t *txn) error {
	var parts []txn
	for range t.body.Count(8) {
		part := *t
		part.kind, part.body = t.body.Int(), jute.NewReader(t.body.Buffer())
		if part.kind == txnMulti {
			t.body.Fail()
		}
		parts = append(parts, part)
	}
	// A failed multi logs the parts before the failure as if they had happened.
	if t.body.Err() != nil || slices.ContainsFunc(parts, func(part txn) bool { return part.kind == txnError }) {
		return t.body.Err()
	}
	for i := range parts {
		if err := db.apply(&parts[i]); err != nil {
			return err
		}
	}
	return nil
}
