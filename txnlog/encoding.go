package txnlog

import (
	"encoding/binary"
	"errors"
	"slices"
)

// Each encoded record begins with a tag. These flags are its low bits, and the rest is the length of the
// data.
const (
	tagControl = 1 << iota
	tagZxid    // a zxid difference follows, because the zxid is not the previous record's plus 1
	tagTime    // a time difference follows, because the time is not the previous record's
	tagBits    = iota
)

var errMalformed = errors.New("txnlog: malformed records")

// AppendRecords appends the encoding of records to dst. Their zxids may be in any order, or zero.
//
// The encoding is a count followed by the records. Each record is a tag; the differences from the previous
// record's zxid and time, if the tag's flags say so; and the data. Numbers are varints. An empty list
// encodes as zero bytes.
func AppendRecords(dst []byte, records []Record) []byte {
	if len(records) == 0 {
		return dst
	}
	size := 3 * binary.MaxVarintLen64
	for i := range records {
		size += len(records[i].Data) + 4
	}
	dst = binary.AppendUvarint(slices.Grow(dst, size), uint64(len(records)))
	var zxid Zxid
	var time int64
	for i := range records {
		r := &records[i]
		tag := uint64(len(r.Data)) << tagBits
		if r.Control {
			tag |= tagControl
		}
		if r.Zxid != zxid+1 {
			tag |= tagZxid
		}
		if r.Time != time {
			tag |= tagTime
		}
		dst = binary.AppendUvarint(dst, tag)
		if tag&tagZxid != 0 {
			dst = binary.AppendVarint(dst, int64(r.Zxid-zxid))
		}
		if tag&tagTime != 0 {
			dst = binary.AppendVarint(dst, r.Time-time)
		}
		dst = append(dst, r.Data...)
		zxid, time = r.Zxid, r.Time
	}
	return dst
}

// ParseRecords decodes src, the output of one call of [AppendRecords], and appends the records to dst. Each
// record's Data aliases src, or is nil if it is empty. If src is malformed, ParseRecords returns dst and an
// error.
func ParseRecords(dst []Record, src []byte) ([]Record, error) {
	if len(src) == 0 {
		return dst, nil
	}
	count, n := binary.Uvarint(src)
	if n <= 0 || count > uint64(len(src)-n) {
		return dst, errMalformed
	}
	src = src[n:]
	out := dst
	if total := len(dst) + int(count); total > cap(dst) {
		out = append(make([]Record, 0, max(total, 2*len(dst))), dst...)
	}
	var zxid Zxid
	var time int64
	for range count {
		tag, n := binary.Uvarint(src)
		if n <= 0 {
			return dst, errMalformed
		}
		src = src[n:]
		step := int64(1)
		var elapsed int64
		if tag&tagZxid != 0 {
			step, n = binary.Varint(src)
			if n <= 0 {
				return dst, errMalformed
			}
			src = src[n:]
		}
		if tag&tagTime != 0 {
			elapsed, n = binary.Varint(src)
			if n <= 0 {
				return dst, errMalformed
			}
			src = src[n:]
		}
		size := tag >> tagBits
		if size > uint64(len(src)) {
			return dst, errMalformed
		}
		var data []byte
		if size > 0 {
			data, src = src[:size:size], src[size:]
		}
		zxid += Zxid(step)
		time += elapsed
		out = append(out, Record{Zxid: zxid, Time: time, Control: tag&tagControl != 0, Data: data})
	}
	if len(src) > 0 {
		return dst, errMalformed
	}
	return out, nil
}
