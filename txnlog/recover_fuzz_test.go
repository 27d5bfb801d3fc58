package txnlog

import (
	"encoding/binary"
	"io"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/test/fuzztest"
)

// fuzzedNames are the names of the files that storedFiles returns, in order.
var fuzzedNames = []string{metaName, "log-0000000100000001-1", "log-0000000200000001-2", "snapshot-0000000100000002-0"}

func fuzzOptions(mem *MemFS) Options {
	var drawn uint64
	next := func() uint64 {
		drawn++
		return drawn
	}
	return Options{FS: mem, SegmentSize: 256 + 3*64, BlockSize: 64, Rand: next}
}

// storedFiles returns the content of meta, two segments and a snapshot, after a clean close or after a kill.
func storedFiles(t testing.TB, closed bool) (files [][]byte) {
	mem := NewMemFS()
	l, err := Open("data", fuzzOptions(mem))
	require.NoError(t, err)
	for _, z := range []Zxid{NewZxid(1, 1), NewZxid(1, 2), NewZxid(1, 3), NewZxid(2, 1), NewZxid(2, 2)} {
		require.NoError(t, l.Append([]Record{{Zxid: z, Control: z.Counter() == 1, Data: []byte("a record")}}, z-1))
	}
	w, err := l.CreateSnapshot(NewZxid(1, 2))
	require.NoError(t, err)
	_, err = io.WriteString(w, "the state")
	require.NoError(t, err)
	require.NoError(t, w.Commit())
	if closed {
		require.NoError(t, l.Close())
	}
	for _, name := range fuzzedNames {
		f, err := mem.Open(filepath.Join("data", name))
		require.NoError(t, err)
		content, err := io.ReadAll(io.NewSectionReader(f, 0, 1<<20))
		require.NoError(t, err)
		files = append(files, content)
	}
	return files
}

// fixChecksums recomputes the checksums in a file, for as long as its length fields stay within the file.
func fixChecksums(name string, file []byte) {
	const chunkLengthSize = 4
	le := binary.LittleEndian
	if len(file) < headerPrefixSize {
		return
	}
	at := headerPrefixSize + int(le.Uint16(file[6:])) + checksumSize
	if at > len(file) {
		return
	}
	le.PutUint32(file[at-checksumSize:], checksum(0, file[:at-checksumSize]))
	n, _ := parseName(name)
	if name == metaName && len(file) > metaCopySize {
		fixChecksums(name, file[metaCopySize:])
	}
	for sum := uint32(0); n.kind == snapshotFile && at+chunkLengthSize <= len(file); {
		end := int64(at) + chunkLengthSize + int64(le.Uint32(file[at:]))
		if end+checksumSize > int64(len(file)) {
			return
		}
		sum = checksum(sum, file[at:end])
		le.PutUint32(file[end:], sum)
		at = int(end) + checksumSize
	}
	if n.kind != segmentFile || at < headerPrefixSize+12 {
		return
	}
	e := extent{Number: n.number, Salt: le.Uint64(file[headerPrefixSize:])}
	if le.Uint16(file[4:]) > 1 {
		e.BlockSize = le.Uint32(file[headerPrefixSize+8:])
	}
	for e.End = e.firstBatch(); e.End+batchHeaderSize <= int64(len(file)); {
		b := batch(file[e.End:])
		if b.size() == batchHeaderSize {
			return // the zeros after the last batch
		}
		le.PutUint32(b[batchChecksum:], checksum(0, b[batchHeaderSize:min(b.size(), int64(len(b)))]))
		b.bindTo(e)
		e.End += e.padded(b.size())
	}
}

func forgeMeta(t testing.TB, file []byte, change func(*metaHeader)) {
	var m metaHeader
	_, err := binary.Decode(file[headerPrefixSize:], binary.LittleEndian, &m)
	require.NoError(t, err)
	change(&m)
	copy(file, encodeHeader(&m))
	copy(file[metaCopySize:], encodeHeader(&m))
}

// FuzzRecovery opens a directory of arbitrary files. Each bit of fixMask selects a file whose checksums are
// recomputed first. A log that Open accepts must be readable and accept the next record. A log that Open
// salvages must be free of gaps after a snapshot and a purge.
func FuzzRecovery(f *testing.F) {
	for _, closed := range []bool{false, true} {
		files := storedFiles(f, closed)
		f.Add(byte(0xff), files[0], files[1], files[2], files[3])
		f.Add(byte(0xff), files[0], files[1], files[2], []byte{})
		f.Add(byte(0xff), files[0], []byte{}, files[2], files[3])
		f.Add(byte(0xff), files[0], files[1][:350], files[2], []byte{})
	}
	// Meta and a batch agree on a length that the file does not have.
	files := storedFiles(f, true)
	forgeMeta(f, files[0], func(m *metaHeader) { m.Tail.End = 1 << 30 })
	binary.LittleEndian.PutUint32(files[2][extent{BlockSize: 64}.firstBatch()+batchLength:], 1<<26)
	f.Add(byte(0xff), files[0], files[1], files[2], files[3])

	f.Fuzz(func(t *testing.T, fixMask byte, meta, older, tail, snapshot []byte) {
		mem := NewMemFS()
		size := 0
		require.NoError(t, mem.MkdirAll("data"))
		for i, content := range [][]byte{meta, older, tail, snapshot} {
			content = slices.Clone(content)
			if fixMask>>i&1 == 1 {
				fixChecksums(fuzzedNames[i], content)
			}
			file, err := mem.Create(filepath.Join("data", fuzzedNames[i]))
			require.NoError(t, err)
			n, err := file.WriteAt(content, 0)
			require.NoError(t, closeAfter(file, err))
			size += n
		}
		copied := mem.Copy()
		fuzztest.Bounded(t, size, func() {
			if l, err := Open("data", fuzzOptions(mem)); err == nil {
				requireUsable(t, l)
			}
		})
		fuzztest.Bounded(t, size, func() {
			o := fuzzOptions(copied)
			o.Salvage = true
			if l, err := Open("data", o); err == nil {
				requireRepairable(t, l, copied)
			}
		})
	})
}

func requireUsable(t *testing.T, l *Log) {
	_ = l.Verify() // older files may be bad
	found := l.Recovered()
	last := slices.Max(append(found.Ends, found.Base))
	require.True(t, slices.IsSorted([]Zxid{found.Base, found.Snapshot, found.Committed, last}), "%+v", found)
	if last > found.Base {
		records, err := l.Read(found.Base, last, maxBatchSize)
		require.NoError(t, err)
		require.Equal(t, last, records[len(records)-1].Zxid)
	}
	if found.Snapshot != 0 {
		r, err := l.OpenSnapshot(found.Snapshot)
		require.NoError(t, err)
		_, err = io.Copy(io.Discard, r)
		require.NoError(t, err)
		require.NoError(t, r.Close())
	}
	if next := last + 1; next > 0 && next.Follows(last) {
		require.NoError(t, l.Append([]Record{{Zxid: next}}, 0))
	}
	require.NoError(t, l.Close())
}

func requireRepairable(t *testing.T, l *Log, mem *MemFS) {
	for finished := false; !finished; {
		var err error
		finished, err = l.Scrub(1 << 10)
		require.NoError(t, err)
	}
	found := l.Recovered()
	w, err := l.CreateSnapshot(slices.Max(append(found.Ends, found.Base)))
	require.NoError(t, err)
	require.NoError(t, w.Commit())
	_, err = l.Purge(2, 0)
	require.NoError(t, err)
	require.Empty(t, l.Damage().Gaps)
	require.NoError(t, l.Close())

	l, err = Open("data", fuzzOptions(mem))
	require.NoError(t, err)
	requireUsable(t, l)
}
