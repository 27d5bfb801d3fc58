package replica

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/txnlog"
)

// A BootstrapState is the start of a new ensemble from a state that exists already.
type BootstrapState struct {
	// ID, if not zero, is the only id that may start on the directory.
	ID int
	// Epoch is below that of every record to come.
	Epoch  uint32
	State  io.WriterTo
	Digest uint64
	// MachineVersion is that of the rules which the state follows.
	MachineVersion int
	// TakenAt is when the state was current, in milliseconds since 1970, or 0.
	TakenAt int64
	// FormerVoters are where the old ensemble may still serve.
	FormerVoters []core.Address
}

// Bootstrap fills an empty directory. It has no voters yet: those are the ones that its node is
// started with. The cluster id is new, so no member of an earlier ensemble can join. After an error or a crash, the directory must be thrown away.
func Bootstrap(dir string, o txnlog.Options, f BootstrapState) (err error) {
	if f.ID < 0 || f.ID > math.MaxUint8 || f.Epoch < 1 || f.Epoch >= math.MaxInt32 {
		return fmt.Errorf("the id %d must be from 1 to 255, and the epoch %d from 1 to %d", f.ID, f.Epoch, math.MaxInt32-1)
	}
	log, err := txnlog.Open(dir, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	stored := log.Recovered()
	if stored.Epochs.Accepted != 0 {
		return fmt.Errorf("%q holds a node's data already", dir)
	}
	z := txnlog.NewZxid(f.Epoch, 1)
	members := core.RestoredMembership(z, f.Digest, f.TakenAt, f.MachineVersion)
	s := localSnapshot{zxid: z, state: f.State, header: snapshotHeader{Digest: f.Digest, Membership: members}}
	if err := saveIdentity(log, &core.Identity{Disk: stored.DiskID, Node: f.ID}); err != nil {
		return err
	}
	notes := core.Notes{FormerVoters: f.FormerVoters}
	if err := log.SaveNotes(notes.Encode()); err != nil {
		return err
	}
	if err := log.SetEpochs(txnlog.Epochs{Accepted: f.Epoch, Current: f.Epoch}); err != nil {
		return err
	}
	w, err := log.CreateSnapshot(z)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := s.writeTo(w); err != nil {
		return err
	}
	return w.Install()
}
