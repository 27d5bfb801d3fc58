package replica

import (
	"errors"
	"fmt"

	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/txnlog"
)

// A Worker is a series of tasks that run one at a time. Lanes never wait for each
// other, and heartbeats wait for none.
type Worker int

// The lanes.
const (
	LogWorker   Worker = iota // changes the log
	ApplyWorker               // makes every call to the state machine
	FetchWorker               // reads the disk for learners that are behind, and for repairs
	StoreWorker               // writes snapshots, purges and prepares space
	CheckWorker               // checks that the directory is there, and reads it slowly in search of damage
	WorkerCount
)

// A Task is one piece of a lane's work.
type Task struct {
	// Run does the slow part, without the lock, and returns how to finish.
	Run func() Finish

	// These tell the simulator what the task is about to make durable.
	Job                 *core.Job
	Installs, Snapshots txnlog.Zxid
}

// A Finish tells the core what a task did. An error ends the replica.
type Finish func() error

func failed(err error) Finish { return func() error { return err } }

func nothingToReport() error { return nil }

func (r *Replica) hasTask(worker Worker) bool {
	switch worker {
	case LogWorker:
		return r.core.HasJob()
	case ApplyWorker:
		return r.core.HasDelivery()
	case FetchWorker:
		return r.core.HasFetch()
	case CheckWorker:
		return r.checks.due()
	default:
		return r.core.NotesDue() || r.core.HasChunk() || r.snapshot != nil || r.log.WantsPrepare()
	}
}

func (r *Replica) nextTask(worker Worker) Task {
	switch worker {
	case LogWorker:
		job := r.core.NextJob()
		return Task{Run: r.logTask(&job), Job: &job}
	case ApplyWorker:
		return Task{Run: r.applyTask(r.core.NextDelivery())}
	case FetchWorker:
		return Task{Run: r.fetchTask(r.core.NextFetch())}
	case CheckWorker:
		return Task{Run: r.checkTask()}
	default:
		return r.storeTask()
	}
}

// Run does the tasks of a lane until the replica stops.
func (r *Replica) Run(worker Worker) {
	r.mu.Lock()
	defer r.unlock()
	for r.err == nil {
		if !r.hasTask(worker) {
			r.lanes[worker].sleep()
			continue
		}
		task := r.nextTask(worker)
		r.mu.Unlock()
		finish := task.Run()
		r.mu.Lock()
		r.finish(finish)
	}
}

// Take returns the next task of a lane, if there is one. With Finish, it stands in
// for Run where there is only one goroutine.
func (r *Replica) Take(worker Worker) (task Task, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err != nil || !r.hasTask(worker) {
		return task, false
	}
	return r.nextTask(worker), true
}

// Finish completes a task from Take.
func (r *Replica) Finish(finish Finish) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finish(finish)
}

func (r *Replica) finish(finish Finish) {
	if err := finish(); err != nil {
		r.stop(err)
	}
	r.wakeWorkers()
}

func (r *Replica) logTask(job *core.Job) func() Finish {
	return func() Finish {
		var err error
		switch job.Kind {
		case core.Append:
			err = r.log.Append(job.Records, job.Zxid)
		case core.Truncate:
			err = r.log.Truncate(job.Zxid)
		case core.SaveEpochs:
			err = r.log.SetEpochs(job.Epochs)
		case core.SaveIdentity:
			err = saveIdentity(r.log, job.Identity)
		}
		if err != nil {
			return failed(fmt.Errorf("writing the log: %w", err))
		}
		return func() error {
			if job.Kind == core.Truncate {
				r.reportDamage()
			}
			r.core.JobDone(*job)
			return nil
		}
	}
}

func (r *Replica) fetchTask(f core.Fetch) func() Finish {
	return func() Finish {
		finish, err := r.fetch(f)
		if err == nil {
			return finish
		}
		return func() error {
			r.reportDamage()
			if isDamage(err) && f.Kind != core.ReadRecords {
				r.core.SnapshotIsBad(f.Upto)
			}
			waiting := r.core.FetchFailed(f)
			if !waiting || f.Repair || isDamage(err) || errors.Is(err, txnlog.ErrPurged) {
				return nil
			}
			return fmt.Errorf("reading for node %d: %w", f.Peer, err)
		}
	}
}

func (r *Replica) fetch(f core.Fetch) (Finish, error) {
	switch f.Kind {
	case core.ReadRecords:
		records, err := r.log.Read(f.After, f.Upto, r.cfg.Core.Limits.BatchBytes)
		return func() error {
			r.core.FetchedRecords(f, records)
			return nil
		}, err
	case core.CloseSnapshot:
		r.closeOutgoing(f.Reader)
		return nothingToReport, nil
	case core.RepairRecords:
		r.log.Mend(f.After, f.Records) // if the gap has changed meanwhile, the core asks again
		return func() error {
			r.reportDamage()
			r.core.RecordsRepaired(f)
			return nil
		}, nil
	default:
		return r.fetchChunk(f)
	}
}

func (r *Replica) storeTask() Task {
	if r.core.NotesDue() {
		return Task{Run: r.notesTask(r.core.TakeNotes())}
	}
	if r.core.HasChunk() {
		chunk := r.core.NextChunk()
		task := Task{Run: r.chunkTask(chunk)}
		if chunk.Last && !chunk.Repair {
			task.Installs = chunk.Zxid
		}
		return task
	}
	if r.snapshot != nil {
		return Task{Run: r.snapshotTask(r.snapshot), Snapshots: r.snapshot.zxid}
	}
	return Task{Run: r.prepare}
}

func (r *Replica) notesTask(notes []byte) func() Finish {
	return func() Finish {
		if err := r.log.SaveNotes(notes); err != nil {
			r.cfg.Logger.Warn("cannot save the notes on the peers, and will try again", "error", err)
			return func() error {
				r.core.NotesNotSaved()
				return nil
			}
		}
		return nothingToReport
	}
}

func (r *Replica) prepare() Finish {
	// Without prepared space the log is slower, and no less right.
	if _, err := r.log.Prepare(); err != nil {
		r.cfg.Logger.Warn("cannot prepare space for the log", "error", err)
	}
	return nothingToReport
}
