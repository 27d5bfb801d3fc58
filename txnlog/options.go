package txnlog

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
)

const defaultSegmentSize = 16 << 20

// Options configure a [Log]. The zero value is right for production.
type Options struct {
	// FS holds the files. Nil means [OS].
	FS FS
	// SegmentSize is the size of a segment file. A batch that is too large for it gets a larger segment.
	// Zero means 16 MiB. It may differ from one Open to the next.
	SegmentSize int64
	// BlockSize is the unit of data that a power cut may corrupt entirely while the disk writes it. Each
	// batch is padded to whole blocks, so that no later write puts the batch at risk. BlockSize is a power
	// of two from 64 to 65536, and zero means 4096. It may differ from one Open to the next.
	BlockSize int
	// Salvage lets Open succeed in spite of damage, provided that meta and the end of the log are known.
	// Open changes no damaged file, and [Log.Damage] reports what is lost.
	Salvage bool
	// Rand generates the salts of segments, and disk ids. It must not repeat its values from one Open to the next,
	// because salts tell new batches from stale ones in a recycled file. Nil means crypto/rand.
	Rand func() uint64
}

func (o Options) withDefaults() Options {
	if o.FS == nil {
		o.FS = OS()
	}
	if o.Rand == nil {
		o.Rand = func() uint64 {
			var b [8]byte
			_, _ = rand.Read(b[:]) // it never fails
			return binary.LittleEndian.Uint64(b[:])
		}
	}
	o.SegmentSize = cmp.Or(o.SegmentSize, defaultSegmentSize)
	o.BlockSize = cmp.Or(o.BlockSize, defaultBlockSize)
	return o
}
