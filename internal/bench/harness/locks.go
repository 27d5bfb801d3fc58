package harness

import (
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"
)

// locks gives each number of contenders an ensemble, so that none has another's sessions.
func (b *bench) locks() error {
	if !b.Wants(Lock) {
		return nil
	}
	for _, n := range b.Contenders {
		err := b.withEnsemble(func(e Ensemble, _ time.Time) error {
			locker, ok := e.(Locker)
			if !ok {
				return nil
			}
			if err := newDataset(b.Options, 1, smallValue).load(e); err != nil { // waits for every replica
				return err
			}
			return b.reportHandOffs(locker, n)
		})
		if err != nil {
			return fmt.Errorf("%s: %w", Lock, err)
		}
	}
	return nil
}

func (b *bench) reportHandOffs(locker Locker, n int) error {
	contenders := make([]Contender, n)
	err := Parallel(n, func(c int) (err error) {
		contenders[c], err = locker.NewContender(c%b.Nodes, "/lock")
		return err
	})
	if err != nil {
		return err
	}
	var holders atomic.Int32
	r, err := b.measure(n, n, func(c int, l *lane) error {
		return errors.Join(contend(contenders[c], &holders, l), contenders[c].Close())
	})
	if err != nil {
		return err
	}
	r.Coarse = r.Ops < 100 // hand-offs come one by one, however many wait
	return b.emit(Case{Workload: Lock, InFlight: n}, r)
}

func contend(c Contender, holders *atomic.Int32, l *lane) error {
	for l.running() {
		began := time.Now()
		if err := c.Lock(); err != nil {
			return err
		}
		alone := holders.Add(1) == 1
		runtime.Gosched() // gives a second holder the time to show
		holders.Add(-1)
		if !alone {
			return errors.New("two contenders held the lock at once")
		}
		if err := c.Unlock(); err != nil {
			return err
		}
		l.done(began)
	}
	return nil
}
