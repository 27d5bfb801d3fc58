package txnlog

// A segmentHeader is stored twice, each copy in blocks of its own.
type segmentHeader struct {
	Salt      uint64
	BlockSize uint32 // 0 in version 1
	Previous  extent
}

func (*segmentHeader) format() (string, uint16) { return "ZLOG", 2 }

// headerSpan returns the room that one copy of a segment's header takes.
func headerSpan(blockSize uint32) int64 {
	return roundUp(headerSize(&segmentHeader{}), int64(blockSize))
}

// encode returns all that comes before the first batch.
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

// readLoneSegment returns what a segment's file says of itself. Only the next
// segment or meta knows its last record.
func readLoneSegment(f File, path string, n fileName) (*segment, error) {
	h, err := readSegmentHeader(f, path)
	if err != nil {
		return nil, err
	}
	size, err := f.Size()
	return &segment{
		sharedFile: sharedFile{path: path, size: size},
		extent:     extent{Number: n.number, Salt: h.Salt, BlockSize: h.BlockSize, First: n.zxid, After: h.Previous.Last, End: size},
	}, err
}

// readSegmentHeader returns the first copy that is whole. The place of the
// second depends on the block size, so it tries each.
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
	if !h.Previous.possible() || h.BlockSize != 0 && !validBlockSize(int(h.BlockSize)) {
		return h, damaged(path, offset, "the header's fields contradict each other")
	}
	return h, nil
}
