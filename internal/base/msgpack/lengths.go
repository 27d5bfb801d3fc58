package msgpack

import (
	"fmt"
	"io"
)

// checkLengths verifies that src contains all the data that the lengths in its first value declare. The msgpack
// library allocates for each declared length before it reads the data, at every level of nesting. Without this
// check, a few bytes of input could make it allocate gigabytes.
func checkLengths(src []byte) error {
	// pending is the number of values that are still to be read. Each takes at least one byte.
	for pending := uint64(1); pending > 0; pending-- {
		if pending > uint64(len(src)) {
			return io.ErrUnexpectedEOF
		}
		f, known := formatOf(src[0])
		if !known {
			return fmt.Errorf("msgpack type %#x is not one that zooid uses", src[0])
		}
		src = src[1:]
		if f.countSize > len(src) {
			return io.ErrUnexpectedEOF
		}
		for _, b := range src[:f.countSize] {
			f.count = f.count<<8 | uint64(b)
		}
		src = src[f.countSize:]
		switch {
		case f.valuesPerItem > 0:
			pending += f.count * f.valuesPerItem
		case f.count > uint64(len(src)):
			return io.ErrUnexpectedEOF
		default:
			src = src[f.count:]
		}
	}
	return nil
}

// A format is what the first byte of a value says about the items that follow it.
type format struct {
	count         uint64 // the number of items, if the first byte gives it
	countSize     int    // the size in bytes of the count, if the count follows the first byte instead
	valuesPerItem uint64 // 1 for an array, 2 for a map, and 0 if the items are plain bytes
}

// formatOf decodes the first byte of a value. It knows every msgpack type except the extensions.
func formatOf(first byte) (f format, known bool) {
	switch {
	case first < 0x80, first >= 0xe0, first == 0xc0, first == 0xc2, first == 0xc3: // fixint, nil, bool
		return format{}, true
	case first < 0x90: // fixmap
		return format{count: uint64(first & 0x0f), valuesPerItem: 2}, true
	case first < 0xa0: // fixarray
		return format{count: uint64(first & 0x0f), valuesPerItem: 1}, true
	case first < 0xc0: // fixstr
		return format{count: uint64(first & 0x1f)}, true
	case first >= 0xc4 && first <= 0xc6: // bin
		return format{countSize: 1 << (first - 0xc4)}, true
	case first >= 0xca && first <= 0xd3: // float, uint, int
		return format{count: 1 << (first & 3)}, true
	case first >= 0xd9 && first <= 0xdb: // str
		return format{countSize: 1 << (first - 0xd9)}, true
	case first == 0xdc, first == 0xdd: // array
		return format{countSize: 2 << (first & 1), valuesPerItem: 1}, true
	case first == 0xde, first == 0xdf: // map
		return format{countSize: 2 << (first & 1), valuesPerItem: 2}, true
	default:
		return format{}, false
	}
}
