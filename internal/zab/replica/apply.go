package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/txnlog"
)

func (r *Replica) applyTask(d core.Delivery) func() Finish {
	var callbacks []func([]byte)
	for _, a := range d.Answers {
		callbacks = append(callbacks, r.link.takeCallback(a.ID))
	}
	snapshotUnderWay := r.snapshot != nil
	return func() Finish {
		for _, n := range d.Notices {
			r.logNotice(n)
		}
		if d.Membership != nil && r.cfg.OnMembers != nil {
			r.cfg.OnMembers(d.Membership)
		}
		if d.LinkChanged {
			r.relink(d.Link)
		}
		for _, e := range d.Questions {
			r.respond(e)
		}
		for i, done := range callbacks {
			done(d.Answers[i].Data)
		}
		applied, err := r.advance(d)
		switch {
		case isDamage(err):
			return func() error { return r.awaitRepair(d, err) }
		case errors.Is(err, txnlog.ErrPurged):
			// Only an installed snapshot takes away what is still to be applied, and
			// the next delivery will restore it.
			return nothingToReport
		case err != nil:
			return failed(err)
		case applied == 0 && !d.Snapshot:
			return nothingToReport
		}
		return r.finishApply(cmp.Or(applied, d.Applied), d.Snapshot, snapshotUnderWay)
	}
}

// finishApply freezes the state for a snapshot if one is due.
func (r *Replica) finishApply(applied txnlog.Zxid, snapshotWanted, snapshotUnderWay bool) Finish {
	digest := r.cfg.Machine.Digest()
	written := r.log.Written()
	var snapshot *localSnapshot
	if !snapshotUnderWay && (snapshotWanted || r.volume.callsForSnapshot(r.cfg.SnapshotEvery, r.cfg.Core.ID, written)) {
		snapshot = &localSnapshot{zxid: applied, state: r.cfg.Machine.Snapshot(), logBytes: r.volume.size(written)}
		r.volume.restart(written)
	}
	return func() error {
		// A snapshot that has come from a peer meanwhile makes this one pointless, and has
		// replaced the membership that belongs in it.
		if snapshot != nil && r.core.MembershipAt(applied).Zxid <= applied {
			snapshot.header = snapshotHeader{Membership: r.core.MembershipAt(applied), Digest: digest}
			r.snapshot = snapshot
		}
		r.core.Applied(applied, digest)
		return nil
	}
}

// awaitRepair returns the damage that a delivery has met, unless the node can go on. A restore
// that failed may have left any state, so then the whole of it must come from a peer.
func (r *Replica) awaitRepair(d core.Delivery, damage error) error {
	r.reportDamage()
	alone := len(r.core.Report().Membership.Voters) == 1 && r.core.Report().Active
	if alone || d.Restore != 0 && r.log.Damage().NoState <= r.core.Progress().Applied {
		return damage
	}
	return nil
}

// advance moves the state machine on, and returns its new zxid, or 0 if the
// delivery holds nothing for it.
func (r *Replica) advance(d core.Delivery) (txnlog.Zxid, error) {
	if d.Restore != 0 {
		_, err := r.restore(d.Restore)
		return d.Restore, err
	}
	records := d.Records
	if d.After < d.Upto {
		var err error
		if records, err = r.log.Read(d.After, d.Upto, r.cfg.Core.Limits.BatchBytes); err != nil {
			return 0, fmt.Errorf("reading the log: %w", err)
		}
	}
	if len(records) == 0 {
		return 0, nil
	}
	if i := slices.IndexFunc(records, func(r txnlog.Record) bool { return core.IsCheckpoint(r.Zxid) }); i >= 0 {
		records = records[:i+1]
	}
	return records[len(records)-1].Zxid, r.apply(records)
}

// apply gives the state machine the runs between control records.
func (r *Replica) apply(records []txnlog.Record) error {
	for len(records) > 0 {
		n := 0
		for ; n < len(records) && !records[n].Control; n++ {
			r.volume.add(len(records[n].Data))
		}
		if n > 0 {
			if err := r.cfg.Machine.Apply(records[:n:n]); err != nil {
				return fmt.Errorf("applying records %v to %v: %w", records[0].Zxid, records[n-1].Zxid, err)
			}
		}
		if n == len(records) {
			break
		}
		members, err := core.ParseMembership(records[n])
		if err != nil {
			return err
		}
		r.setMachineVersion(&members)
		records = records[n+1:]
	}
	return nil
}

// setMachineVersion tells the state machine which rules the records after a membership follow.
func (r *Replica) setMachineVersion(m *core.Membership) {
	version := m.InForce.OrFirst().Machine
	if version != r.machineVersion && r.cfg.OnVersion != nil {
		r.cfg.OnVersion(version)
	}
	r.machineVersion = version
}

func (r *Replica) respond(e core.PendingQuestion) {
	var answer []byte
	if r.cfg.Answer != nil {
		answer = r.cfg.Answer(e.Data)
	}
	if err := checkSize(answer); err != nil {
		r.cfg.Logger.Error("sending an empty answer instead", "error", err)
		answer = nil
	}
	r.mu.Lock()
	defer r.unlock()
	r.core.Respond(e, answer)
}

func (r *Replica) logNotice(n core.Notice) {
	level, attrs := slog.LevelInfo, []slog.Attr{slog.Uint64("epoch", uint64(n.Epoch))}
	switch n.Event {
	case core.StartedLeading, core.StoppedLeading, core.StartedObserving, core.StartedVoting:
		attrs = append(attrs, slog.String("reason", n.Detail))
	case core.StartedFollowing:
		attrs = append(attrs, slog.Int("leader", n.Node), slog.String("sync", n.Detail))
	case core.StoppedFollowing, core.CouldNotFollow:
		attrs = append(attrs, slog.Int("leader", n.Node), slog.String("reason", n.Detail))
	case core.Changing:
		attrs = append(attrs, slog.String("voters", n.Detail))
	case core.Admitting:
		attrs = append(attrs, slog.Int("peer", n.Node))
	case core.RaisingVersion:
		attrs = append(attrs, slog.String("to", n.Detail))
	case core.NewAddress:
		attrs = append(attrs, slog.Int("peer", n.Node), slog.String("addr", n.Detail))
	case core.NewDiskID:
		level, attrs = slog.LevelWarn, append(attrs, slog.String("reason", n.Detail))
	case core.Rebootstrapped:
		level, attrs = slog.LevelWarn, append(attrs, slog.String("last", n.Detail))
	case core.Yielding:
		level, attrs = slog.LevelError, append(attrs, slog.String("reason", n.Detail))
	case core.Damaged:
		level, attrs = slog.LevelError, append(attrs, slog.String("damage", n.Detail))
	case core.DigestMismatch:
		level, attrs = slog.LevelError, append(attrs, slog.Int("peer", n.Node), slog.String("zxid", n.Detail))
	}
	r.cfg.Logger.LogAttrs(context.Background(), level, string(n.Event), attrs...)
}
