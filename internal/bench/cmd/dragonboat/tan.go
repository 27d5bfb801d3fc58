package main

import (
	"github.com/lni/dragonboat/v4/config"
	"github.com/lni/dragonboat/v4/raftio"
	"github.com/lni/dragonboat/v4/raftpb"
)

// syncSavingTan wraps the Tan log store to avoid a redundant fsync. An update whose Raft state has not changed
// carries an empty state. Tan remembers the empty state, so it mistakes the next advance of the commit index for a
// new term, and syncs. The wrapper prevents that by replacing an empty state with the previous state. Entries, terms
// and votes are synced as before.
type syncSavingTan struct {
	raftio.ILogDB
	// last is the latest state that was not empty. There is only one shard, so one state is enough, and only one
	// goroutine uses it.
	last    raftpb.State
	updates []raftpb.Update // a reused copy of the caller's updates, which are left unchanged
}

func (t *syncSavingTan) SaveRaftState(updates []raftpb.Update, worker uint64) error {
	t.updates = append(t.updates[:0], updates...)
	defer clear(t.updates)
	for i := range t.updates {
		if u := &t.updates[i]; raftpb.IsEmptyState(u.State) {
			u.State = t.last
		} else {
			t.last = u.State
		}
	}
	return t.ILogDB.SaveRaftState(t.updates, worker)
}

type syncSavingTanFactory struct{ config.LogDBFactory }

func (f syncSavingTanFactory) Create(
	c config.NodeHostConfig, cb config.LogDBCallback, dirs, wals []string,
) (raftio.ILogDB, error) {
	db, err := f.LogDBFactory.Create(c, cb, dirs, wals)
	if err != nil {
		return nil, err
	}
	return &syncSavingTan{ILogDB: db}, nil
}
