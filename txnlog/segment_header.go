package txnlog

// A segmentHeader begins a segment. It is stored twice, and the two copies share no block.
type segmentHeader struct {
	Salt      uint64
	BlockSize uint32 // 0 in version 1
	Previous  extent
}

func (*segmentHeader) format() (string, uint16) { return "ZLOG", 2 }

// headerSpan returns the padded size of one copy of a segment's header.
func headerSpan(blockSize uint32) int64 {
	return roundUp(headerSize(&segmentHeader{}), int64(blockSize))
}

// encode returns both padded copies of the header, which is everything before the first batch.
func (h *segmentHeader) encode() []byte {
	span := headerSpan(h.BlockSize)
	one := encodeHeader(h)
	both := make([]byte, 2*span)
	copy(both, one)
	copy(both[span:], one)
	return both
}

// describes reports whether h is the header of the segment e.
func (h *segmentHeader) describes(e extent) bool {
	return h.Salt == e.Salt && h.BlockSize == e.BlockSize && h.Previous.Last == e.After && h.Previous.Number < e.Number
}

// readStandaloneSegment describes a segment from its own file alone. Last is left unset, because only meta
// or the next segment's header records it.
func readStandaloneSegment(f File, path string, n fileName) (*segment, error) {
	h, err := readSegmentHeader(f, path)
	if err != nil {
		return nil, err
	}
	size, err := f.Size()
	return &segment{
		sharedFile: sharedFile{path: path, size: size},
		extent: extent{
			Number: n.number, Salt: h.Salt, BlockSize: h.BlockSize,
			First: n.zxid, After: h.Previous.Last, End: size,
		},
	}, err
}

// readSegmentHeader returns the first valid copy of the header. The offset of the second copy depends on the
// block size, which is unknown if the first copy is bad, so it tries every possible offset.
func readSegmentHeader(f File, path string) (segmentHeader, error) {
	h, firstErr := readSegmentHeaderAt(f, path, 0)
	if firstErr == nil || isVersionError(firstErr) {
		return h, firstErr
	}
	for offset := headerSpan(minBlockSize); offset <= maxBlockSize; offset *= 2 {
		h, err := readSegmentHeaderAt(f, path, offset)
		if err == nil && h.BlockSize != 0 && headerSpan(h.BlockSize) == offset {
			return h, nil
		}
		if err != nil && asDamage(err) == nil {
			return h, err
		}
	}
	return h, firstErr
}

func readSegmentHeaderAt(f File, path string, offset int64) (segmentHeader, error) {
	var h segmentHeader
	var old segmentHeaderV1
	found, err := readHeader(f, path, offset, &h, &old)
	if err != nil {
		return h, err
	}
	if found == &old {
		h = old.upgrade()
	}
	if !h.Previous.valid() || h.BlockSize != 0 && !validBlockSize(int(h.BlockSize)) {
		return h, damaged(path, offset, "the header's fields contradict each other")
	}
	return h, nil
}
