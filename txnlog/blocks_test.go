package txnlog_test

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/txnlog"
)

const diskBlock = 4 << 10

// A writeWatcher is a file system that calls see before each write.
type writeWatcher struct {
	*txnlog.MemFS
	see func(path string, offset int64, size int)
}

type watchedFile struct {
	txnlog.File
	path string
	fs   *writeWatcher
}

func (w *writeWatcher) Open(path string) (txnlog.File, error) {
	f, err := w.MemFS.Open(path)
	return watchedFile{f, path, w}, err
}

func (w *writeWatcher) Create(path string) (txnlog.File, error) {
	f, err := w.MemFS.Create(path)
	return watchedFile{f, path, w}, err
}

func (f watchedFile) WriteAt(p []byte, offset int64) (int, error) {
	f.fs.see(f.path, offset, len(p))
	return f.File.WriteAt(p, offset)
}

// watchWrites gives f the default block size, and calls see before each of its writes.
func (f *fixture) watchWrites(see func(path string, offset int64, size int)) *fixture {
	f.options = txnlog.Options{FS: &writeWatcher{f.mem, see}, SegmentSize: 16 * diskBlock}
	return f
}

// cutPowerDuring returns what is left if the power fails during a write, and corrupts every block that the
// write touches.
func (f *fixture) cutPowerDuring(path string, offset int64, size int) *fixture {
	g := f.crashed()
	if slices.Contains(g.files(""), path) {
		from := offset / diskBlock * diskBlock
		to := (offset + int64(size) + diskBlock - 1) / diskBlock * diskBlock
		g.edit(path, func(file txnlog.File) error {
			_, err := file.WriteAt(randomBytes(int(to-from)), from)
			return err
		})
	}
	return g
}

func TestAPowerCutThatCorruptsTheBlocksBeingWrittenLosesNothing(t *testing.T) {
	f := unopened(t, txnlog.NewMemFS())
	var acknowledged []txnlog.Record
	var promised uint32
	f.watchWrites(func(path string, offset int64, size int) {
		g := f.cutPowerDuring(path, offset, size).open()
		require.GreaterOrEqual(t, g.Recovered().Epochs.Accepted, promised)
		require.Equal(t, acknowledged, g.read(0, lastOf(g.Recovered())))
	}).open()
	for _, record := range recordRange(1, 1, 50) {
		f.add([]txnlog.Record{record})
		acknowledged = append(acknowledged, record)
		require.NoError(t, f.SetEpochs(txnlog.Epochs{Accepted: promised + 1}))
		promised++
		switch promised {
		case 20:
			f.reopen()
		case 30:
			f.mem = f.mem.AfterCrash(nil)
			f.options.FS.(*writeWatcher).MemFS = f.mem
			f.open()
		}
	}
}

func TestNoBlockOfASegmentIsWrittenTwice(t *testing.T) {
	written := map[string][]int64{}
	see := func(path string, offset int64, size int) {
		if !strings.HasPrefix(filepath.Base(path), "log-") {
			return
		}
		require.Zero(t, offset%diskBlock)
		for at := offset; at < offset+int64(size); at += diskBlock {
			require.NotContains(t, written[path], at)
			written[path] = append(written[path], at)
		}
	}
	f := unopened(t, txnlog.NewMemFS()).watchWrites(see).open()
	f.add(recordRange(1, 1, 20))
	require.NoError(t, f.Append(recordRange(1, 21, 80), 0))
	f.reopen()
	f.add(recordRange(1, 81, 82))
	f = f.crashed().watchWrites(see).open()
	require.NoError(t, f.Truncate(zxid(1, 30)))
	f.add(recordRange(2, 1, 2))
	require.Len(t, written, 3)
	require.EqualValues(t, 2*diskBlock, f.Written())
}

func TestEitherCopyOfMetaIsEnoughAndOpenRepairsTheOther(t *testing.T) {
	f := inMemory(t)
	f.add(recordRange(1, 1, 9))
	require.NoError(t, f.SetIdentity(7, []byte("who")))
	require.NoError(t, f.SetEpochs(txnlog.Epochs{Accepted: 5}))
	want := f.crashed().open().Recovered()
	meta := f.files("meta")[0]
	identity := bytes.Index(f.load(meta), []byte("who"))
	for _, offset := range []int{20, diskBlock + 20, identity, diskBlock + identity} {
		f = f.crashed()
		f.flip(meta, offset)
		require.Equal(t, want, f.open().Recovered())
	}
	f = f.crashed()
	f.flip(meta, 20)
	f.flip(meta, diskBlock+20)
	require.Equal(t, meta, f.requireOpenFails().File)
}

func TestEitherCopyOfASegmentsHeaderIsEnough(t *testing.T) {
	for _, offset := range []int{10, firstBatch/2 + 10} {
		afterCrashAndClose(t, func(t *testing.T, f *fixture) {
			f = f.crashed()
			for _, path := range f.files("log") {
				f.flip(path, offset)
			}
			require.Equal(t, recordRange(1, 1, 20), f.open().read(0, noPin))
		})
	}
}

func TestTheBlockSizeMayChangeBetweenOpens(t *testing.T) {
	onEachFS(t, func(t *testing.T, f *fixture) {
		f.options.SegmentSize = 1 << 20
		for i, size := range []int{512, 4096, 64, 65536} {
			f.options.BlockSize = size
			f.reopen()
			f.add(recordRange(1, uint32(2*i+1), uint32(2*i+2)))
			require.EqualValues(t, 2*max(size, batchSize), f.Written())
		}
		f.reopen()
		require.Equal(t, recordRange(1, 1, 8), f.read(0, noPin))
		for _, size := range []int{-1, 32, 100, 1 << 17} {
			_, err := txnlog.Open(f.dir, txnlog.Options{FS: f.options.FS, BlockSize: size})
			require.ErrorContains(t, err, "BlockSize")
		}
	})
}

func TestSyncsCountsOnlyTheLogWritersSyncs(t *testing.T) {
	f := inMemory(t)
	before := f.Syncs()
	ops := f.recordOps(func() {
		f.add(recordRange(1, 1, 14))
		require.NoError(t, f.SetEpochs(txnlog.Epochs{Accepted: 1}))
		require.NoError(t, f.Truncate(zxid(1, 1)))
	})
	syncs := slices.DeleteFunc(ops, func(op faultfs.Op) bool { return op != faultfs.Sync && op != faultfs.SyncDir })
	f.snapshot(zxid(1, 1))
	f.failOnce(faultfs.Sync)
	require.Error(t, f.SetEpochs(txnlog.Epochs{Accepted: 2}))
	require.EqualValues(t, len(syncs), f.Syncs()-before)
}
