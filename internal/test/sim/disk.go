package sim

import (
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/internal/zab/replica"
	"github.com/zooid/zooid/txnlog"
)

const (
	dataDir   = "data"
	blockSize = 64
	// headerBytes covers both copies of a segment's header.
	headerBytes = 4 * blockSize
	scrubPause  = 20
)

var (
	errPowerCut = errors.New("power cut")
	errSync     = errors.New("input/output error")
	errDiskFull = errors.New("no space left on device")
)

// promises is what a disk must hold whenever the power goes.
type promises struct {
	txnlog.Epochs
	last zxid
}

// A disk is a node's files, with the simulator's own account of what is durable in
// them. Every restart and every audit compares the two.
type disk struct {
	node *node
	mem  *txnlog.MemFS
	id   uint64 // 0 until it has been opened
	promises
	// unsure is what a task that failed midway may have made durable instead.
	unsure *promises
	// former holds what the node's lost disks held: their acknowledgements counted.
	former []lostDisk
	// tainted means that a flipped bit has yet to be repaired. headerFlipped means that it was
	// in one copy of meta or of a header, and keeper that others' repair may need this disk.
	tainted, headerFlipped, keeper bool
	// renewing means that the disk has been copied or moved, and is due to take a new id.
	// rolledBack adds that it has lost data, and suspect that only its peers can tell.
	renewing, rolledBack, suspect bool
	// moved means that an observer has changed its address, and may notice once it is listed.
	moved bool

	stalledUntil time.Duration
	countdown    int   // operations until armed strikes
	armed        error // the fault to come
	failure      error // the fault that has struck
	// passed and struck tell whether the present task has had an operation succeed,
	// and one fail.
	passed, struck bool
	failedIn       *core.Job
}

type lostDisk struct {
	id   uint64
	last zxid
	// renewed means that the disk only took another id, and kept all that it had.
	renewed bool
}

// inDoubt reports whether the disk may lose its id or its data without a further fault.
func (d *disk) inDoubt() bool { return d.tainted || d.headerFlipped || d.renewing }

func newDisk(n *node) *disk { return &disk{node: n, mem: txnlog.NewMemFS()} }

func (d *disk) fs() txnlog.FS { return faultfs.Wrap(d.mem, d.before) }

func (d *disk) before(op faultfs.Op, path string) error {
	err := d.fault(op, path)
	d.passed, d.struck = d.passed || err == nil, d.struck || err != nil
	return err
}

func (d *disk) fault(op faultfs.Op, path string) error {
	hits := func(fault error) bool {
		switch {
		case errors.Is(fault, errSync):
			return op == faultfs.Sync || op == faultfs.SyncDir
		case errors.Is(fault, errDiskFull):
			return op == faultfs.Write || op == faultfs.Create || op == faultfs.Preallocate
		}
		return fault != nil
	}
	if errors.Is(d.failure, errPowerCut) || errors.Is(d.failure, errDiskFull) && hits(d.failure) {
		return d.failure
	}
	if !hits(d.armed) {
		return nil // a sync that is tried again succeeds, as it does on Linux
	}
	if d.countdown--; d.countdown > 0 {
		return nil
	}
	d.node.tracef(d.node, "disk: %v before %s %s", d.armed, op, path)
	d.failure, d.armed = d.armed, nil
	return d.failure
}

// failSoon makes one of the next few operations fail.
func (d *disk) failSoon(fault error) {
	d.armed, d.countdown = fault, 1+d.node.rand.IntN(pick(d.node.world, 3, 10, 30))
}

func (d *disk) reset(powerOff bool) {
	d.armed, d.failure, d.failedIn, d.stalledUntil = nil, nil, nil, 0
	if powerOff {
		d.mem = d.mem.AfterCrash(pick(d.node.world, d.node.rand, d.node.rand, nil))
	}
}

// run does a task, and accounts for what it makes durable.
func (d *disk) run(task replica.Task) replica.Finish {
	if d.node.outsider {
		return task.Run()
	}
	next := d.node.truth.checkTask(d, task)
	d.passed, d.struck = false, false
	finish := task.Run()
	if job := task.Job; job != nil && job.Kind == core.SaveIdentity && d.passed && !d.struck {
		d.renew(job.Identity.Disk)
	}
	switch {
	case next == d.promises:
	case d.struck:
		d.unsure, d.failedIn = &next, task.Job
	case d.passed: // or else the log has refused it, for an earlier fault
		d.promises = next
		d.node.truth.checkElectable()
	}
	return finish
}

// recovered compares what a node has found on starting with what it had promised.
func (d *disk) recovered(found core.Report) {
	switch {
	case d.id == found.Disk || d.id == 0:
		d.renewing = d.renewing && d.suspect
	case d.renewing || d.moved && found.Last == d.last:
		d.renew(found.Disk)
	case d.tainted || d.headerFlipped:
		mem := d.mem
		d.wipe()
		d.mem = mem
	default:
		d.node.failf(9, "node %d has given up a disk that nothing had damaged", d.node.id)
	}
	d.promises = d.check(found)
	d.id, d.unsure, d.headerFlipped = found.Disk, nil, false
}

// renew notes that the disk has taken another id.
func (d *disk) renew(id uint64) {
	if !d.renewing && !d.moved {
		d.node.failf(9, "node %d gives up the id of a disk that was never copied or rolled back", d.node.id)
	}
	d.former = append(d.former, lostDisk{id: d.id, last: d.last, renewed: !d.rolledBack && !d.node.stray})
	d.id = id
	d.renewing, d.rolledBack, d.suspect = false, false, false
}

func (d *disk) check(found core.Report) promises {
	got := promises{txnlog.Epochs{Accepted: found.Accepted, Current: found.Epoch}, found.Last}
	if got != d.promises && (d.unsure == nil || got != *d.unsure) {
		d.node.failf(8, "node %d recovers %+v, but had made %+v durable", d.node.id, got, d.promises)
	}
	return got
}

// audit recovers a copy of the disk as a power cut now would leave it, and replays
// what that knows to be committed.
func (d *disk) audit() {
	n := d.node
	if d.inDoubt() || d.failure != nil || n.process == nil || !slices.Equal(n.list, n.process.seats) {
		return
	}
	p, err := n.open(d.mem.AfterCrash(n.rand), slog.New(slog.DiscardHandler))
	if err != nil {
		n.failf(9, "a copy of node %d's disk does not open: %v", n.id, err)
	}
	if found := p.replica.Report(); found.Disk == d.id {
		d.check(found)
	} else {
		n.failf(9, "a copy of node %d's disk is damaged", n.id)
	}
	for task, ok := p.replica.Take(replica.ApplyWorker); ok; task, ok = p.replica.Take(replica.ApplyWorker) {
		p.replica.Finish(task.Run())
	}
	if err := p.replica.Err(); err != nil {
		n.failf(9, "a copy of node %d's disk does not replay: %v", n.id, err)
	}
}

func (d *disk) wipe() {
	*d = disk{node: d.node, mem: txnlog.NewMemFS(), former: append(d.former, lostDisk{id: d.id, last: d.last})}
}

// noticeRepair clears the taint of a disk whose files all verify again.
func (d *disk) noticeRepair() {
	if !d.tainted || d.node.process == nil || d.node.process.replica.Report().Damaged {
		return
	}
	log, err := txnlog.Open(dataDir, d.node.logOptions(d.mem.AfterCrash(nil)))
	if err == nil && log.Verify() == nil {
		d.node.tracef(d.node, "disk: is whole again")
		d.tainted = false
	}
}

// flipBit damages a file. Rot in the last batch before a crash cannot be told from
// a torn write, so unless the log was closed it spares the newest segment.
func (d *disk) flipBit(logClosed, headersToo bool) {
	n := d.node
	names, _ := d.mem.List(dataDir)
	var victims []string
	for i, name := range names {
		sealed := logClosed || i+1 < len(names) && strings.HasPrefix(names[i+1], "log-") && i+2 < len(names) && strings.HasPrefix(names[i+2], "log-")
		if name == "meta" && headersToo || strings.HasPrefix(name, "snapshot-") || sealed && strings.HasPrefix(name, "log-") {
			victims = append(victims, name)
		}
	}
	if len(victims) == 0 {
		return
	}
	name := pick(n.world, victims...)
	file, err := d.mem.Open(dataDir + "/" + name)
	must(err)
	size, err := file.Filled()
	must(err)
	b, offset := []byte{0}, n.rand.Int64N(max(size, 1))
	inHeader := name == "meta" || strings.HasPrefix(name, "log-") && offset < headerBytes
	if size == 0 || inHeader && !headersToo {
		must(file.Close())
		return
	}
	_, err = file.ReadAt(b, offset)
	must(err)
	b[0] ^= 1 << n.rand.IntN(8)
	_, err = file.WriteAt(b, offset)
	must(errors.Join(err, file.Sync(), file.Close()))
	d.tainted = true
	d.headerFlipped = d.headerFlipped || inHeader
	n.tracef(n, "disk: a bit flips in %s at %d", name, offset)
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
