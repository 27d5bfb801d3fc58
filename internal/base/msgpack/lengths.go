package msgpack

import (
	"fmt"
	"io"
)

// checkLengths makes sure that src holds all that its first value claims to. The library
// cannot be left to find out: it allocates for each claim first, at every level of nesting.
func checkLengths(src []byte) error {
	for owed := uint64(1); owed > 0; owed-- {
		if owed > uint64(len(src)) {
			return io.ErrUnexpectedEOF
		}
		f, known := formOf(src[0])
		if !known {
			return fmt.Errorf("msgpack type %#x is not one that zooid uses", src[0])
		}
		if src = src[1:]; f.width > len(src) {
			return io.ErrUnexpectedEOF
		}
		for _, b := range src[:f.width] {
			f.count = f.count<<8 | uint64(b)
		}
		switch src = src[f.width:]; {
		case f.values > 0:
			owed += f.count * f.values
		case f.count > uint64(len(src)):
			return io.ErrUnexpectedEOF
		default:
			src = src[f.count:]
		}
	}
	return nil
}

// A form is what a value's first byte says about the rest.
type form struct {
	count  uint64 // of items
	width  int    // of the count, if that follows instead
	values uint64 // in each item; 0 if the items are bytes
}

// formOf knows every type but the extensions.
func formOf(first byte) (f form, known bool) {
	switch {
	case first < 0x80, first >= 0xe0, first == 0xc0, first == 0xc2, first == 0xc3: // small number, nil, bool
	case first < 0x90: // short map
		f = form{count: uint64(first & 0x0f), values: 2}
	case first < 0xa0: // short array
		f = form{count: uint64(first & 0x0f), values: 1}
	case first < 0xc0: // short string
		f.count = uint64(first & 0x1f)
	case first >= 0xc4 && first <= 0xc6: // bytes
		f.width = 1 << (first - 0xc4)
	case first >= 0xca && first <= 0xd3: // number
		f.count = 1 << (first & 3)
	case first >= 0xd9 && first <= 0xdb: // string
		f.width = 1 << (first - 0xd9)
	case first == 0xdc, first == 0xdd: // array
		f = form{width: 2 << (first & 1), values: 1}
	case first == 0xde, first == 0xdf: // map
		f = form{width: 2 << (first & 1), values: 2}
	default:
		return f, false
	}
	return f, true
}
