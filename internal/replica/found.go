package replica

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"

	"github.com/zooid/zooid/internal/core"
	"github.com/zooid/zooid/txnlog"
)

// A Founding is the start of a new ensemble from a state that exists already.
type Founding struct {
	// ID is that of the only voter. Others join it as they would any ensemble.
	ID int
	// Epoch is below that of every record to come.
	Epoch  uint32
	State  io.WriterTo
	Digest uint64
}

// Found fills an empty directory. The ensemble has a new cluster id, so no member of an
// earlier one can join it. After an error or a crash, the directory must be thrown away.
func Found(dir string, o txnlog.Options, f Founding) (err error) {
	if f.ID < 1 || f.ID > math.MaxUint8 || f.Epoch < 1 || f.Epoch >= math.MaxInt32 {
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
	s := localSnapshot{zxid: z, state: f.State, header: snapshotHeader{Digest: f.Digest, Membership: core.Membership{
		Zxid: z, Version: z, Cluster: rand.Uint64() | 1, Voters: []core.Member{{ID: f.ID, Disk: stored.DiskID}}, Seats: []core.Seat{{ID: f.ID}},
	}}}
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
