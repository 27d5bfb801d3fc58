package txnlog_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/txnlog"
)

func TestWriterBackgroundWorkerAndReadersRunConcurrently(t *testing.T) {
	onEachFS(t, func(t *testing.T, f *fixture) {
		const total = 300
		f.before = func(faultfs.Op, string) error {
			runtime.Gosched()
			return nil
		}
		var committed atomic.Uint32
		callers, ctx := errgroup.WithContext(context.Background())
		repeat := func(step func(c uint32) error) {
			callers.Go(func() (err error) {
				for c := uint32(0); err == nil && ctx.Err() == nil && c < total; c = committed.Load() {
					err = step(c)
					runtime.Gosched()
				}
				return err
			})
		}
		repeat(func(c uint32) error {
			defer committed.Store(c + 3)
			if c%4 != 0 {
				return f.Append(recordRange(1, c+1, c+3), 0)
			}
			batch := slices.Concat(recordRange(1, c+1, c+3), recordRange(2, 1, 2))
			return errors.Join(f.Append(batch, 0), f.Append(recordRange(2, 3, 9), 0), f.Truncate(zxid(1, c+3)))
		})
		repeat(func(c uint32) error {
			if c < 20 {
				return nil
			}
			w, err := f.CreateSnapshot(zxid(1, c-10))
			if err != nil {
				return err
			}
			_, writeErr := w.Write(state(zxid(1, c-10)))
			commitErr := w.Commit()
			_, purgeErr := f.Purge(2, noPin)
			_, prepareErr := f.Prepare()
			return errors.Join(writeErr, commitErr, purgeErr, prepareErr)
		})
		repeat(func(uint32) error {
			_, err := f.Scrub(500)
			if cause := f.Damage().Cause; cause != nil {
				return cause
			}
			return err
		})
		for _, lag := range []uint32{2, 18} {
			repeat(func(c uint32) error {
				if c <= lag {
					return nil
				}
				f.WantsPrepare()
				if err := f.CheckPresent(); err != nil {
					return err
				}
				got, err := f.Read(zxid(1, c-lag), zxid(1, c), 1<<20)
				data, snapshotErr := readSnapshot(f.Log, zxid(1, c-13))
				if isUnexpected(err) || isUnexpected(snapshotErr) {
					return errors.Join(err, snapshotErr)
				}
				wrongRecords := !slices.EqualFunc(recordRange(1, c-lag+1, c)[:len(got)], got, sameRecord)
				wrongSnapshot := snapshotErr == nil && !slices.Equal(data, state(zxid(1, c-13)))
				if wrongRecords || wrongSnapshot {
					return fmt.Errorf("wrong data at 1.%d", c)
				}
				return nil
			})
		}
		require.NoError(t, callers.Wait())
		require.Equal(t, zxid(1, total), lastOf(f.reopen()))
	})
}

// isUnexpected reports whether err is an error that a concurrent Purge does not explain.
func isUnexpected(err error) bool { return err != nil && !errors.Is(err, txnlog.ErrPurged) }

// stall runs do in a goroutine, and blocks it at its first operation of the given kind on a file whose path
// contains prefix. Calling resume lets it finish.
func (f *fixture) stall(kind faultfs.Op, prefix string, do func()) (resume func()) {
	gate := make(chan struct{})
	var stalled atomic.Bool
	f.before = func(op faultfs.Op, path string) error {
		if op == kind && strings.Contains(path, prefix) && !stalled.Swap(true) {
			<-gate
		}
		return nil
	}
	go do()
	synctest.Wait()
	require.True(f.t, stalled.Load())
	return func() {
		close(gate)
		synctest.Wait()
	}
}

func TestAStalledAppendBlocksNoOtherCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := inMemory(t)
		f.add(recordRange(1, 1, 14))
		resume := f.stall(faultfs.Sync, "log-", func() { assert.NoError(t, f.Append(recordRange(1, 15, 15), 0)) })

		require.Equal(t, recordRange(1, 1, 14), f.read(0, noPin), "only what is durable")
		f.snapshot(zxid(1, 14))
		require.Equal(t, zxid(1, 12), f.purge(1, noPin))
		f.prepare()
		resume()
		require.Equal(t, recordRange(1, 13, 15), f.read(zxid(1, 12), noPin))
	})
}

func TestAStalledSnapshotBlocksNoAppend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := inMemory(t)
		f.add(recordRange(1, 1, 1))
		w := f.writeSnapshot(zxid(1, 1), nil)
		resume := f.stall(faultfs.Sync, "incomplete", func() { assert.NoError(t, w.Commit()) })
		f.add(recordRange(1, 2, 20))
		require.NoError(t, f.Truncate(zxid(1, 3)))
		resume()
		require.Equal(t, zxid(1, 1), f.reopen().Snapshot)
	})
}

func TestASlowReadSurvivesAConcurrentTruncatePurgeOrInstall(t *testing.T) {
	for name, overtake := range map[string]func(*fixture){
		"truncate": func(f *fixture) {
			require.NoError(f.t, f.Truncate(zxid(1, 2)))
			f.add(recordRange(2, 1, 20))
		},
		"purge": func(f *fixture) {
			f.snapshot(zxid(1, 20))
			f.purge(1, noPin)
			f.add(recordRange(2, 1, 20))
		},
		"install": func(f *fixture) {
			f.install(zxid(2, 5))
			f.add(recordRange(2, 6, 40))
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := inMemory(t)
				f.add(recordRange(1, 1, 20))
				var got []txnlog.Record
				var err error
				resume := f.stall(faultfs.Open, "log-", func() { got, err = f.Read(0, zxid(1, 2), 1<<20) })
				overtake(f)
				resume()
				require.NoError(t, err)
				require.Equal(t, recordRange(1, 1, 2), got)
			})
		})
	}
}

func TestAReadOfRecordsTruncatedMeanwhileIsNotDamage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := inMemory(t)
		f.add(recordRange(1, 1, 6))
		var err error
		resume := f.stall(faultfs.Read, "log-", func() { _, err = f.Read(zxid(1, 3), noPin, 1<<20) })
		require.NoError(t, f.Truncate(zxid(1, 1)))
		resume()
		require.ErrorIs(t, err, txnlog.ErrPurged)
	})
}

func TestPurgeKeepsTheSegmentThatATruncationIsMakingTheTail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := inMemory(t)
		f.add(recordRange(1, 1, 20))
		f.snapshot(zxid(1, 12)) // the end of the second segment
		resume := f.stall(faultfs.Sync, "meta", func() { assert.NoError(t, f.Truncate(zxid(1, 12))) })
		require.Equal(t, zxid(1, 6), f.purge(1, noPin))
		resume()
		require.Equal(t, zxid(1, 12), lastOf(f.reopen()))
	})
}
