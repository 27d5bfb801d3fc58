package txnlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/zooid/zooid/internal/base/chunk"
)

const (
	// sectorSize is the unit that a disk writes atomically. No header may be larger, because a release that
	// knows only format version 1 reads just one sector to find a file's version.
	sectorSize = 512

	headerPrefixSize = 8 // magic, version and length
	checksumSize     = 4
)

// A header is a struct of the fields at the start of one kind of file. The fields are exported and have
// fixed sizes, because encoding/binary stores them. Their order is part of the format.
type header interface {
	format() (magic string, version uint16)
}

// A versionError reports that a file was written in the format of a later release.
type versionError struct {
	path          string
	found, newest uint16
}

func (e *versionError) Error() string {
	return fmt.Sprintf("%q has format version %d, and this program reads only up to %d", e.path, e.found, e.newest)
}

func isVersionError(err error) bool {
	_, is := errors.AsType[*versionError](err)
	return is
}

func checksum(seed uint32, p []byte) uint32 { return chunk.Checksum(seed, p) }

func headerSize(h header) int64 { return int64(headerPrefixSize + binary.Size(h) + checksumSize) }

func encodeHeader(h header) []byte {
	magic, version := h.format()
	buf := append(make([]byte, 0, headerSize(h)), magic...)
	buf = binary.LittleEndian.AppendUint16(buf, version)
	buf = binary.LittleEndian.AppendUint16(buf, uint16(binary.Size(h)))
	buf, _ = binary.Append(buf, binary.LittleEndian, h) // it fails only for a field of variable size
	return binary.LittleEndian.AppendUint32(buf, checksum(0, buf))
}

// readHeader reads the header at offset. The caller passes an empty header of each supported format version,
// newest first. readHeader decodes into the header whose version matches the file's, and returns that header.
func readHeader(f File, path string, offset int64, versions ...header) (header, error) {
	buf := make([]byte, sectorSize)
	n, err := readUpTo(f, buf, offset)
	if err != nil {
		return nil, err
	}
	end := headerPrefixSize + int(binary.LittleEndian.Uint16(buf[6:]))
	if end+checksumSize > n || binary.LittleEndian.Uint32(buf[end:]) != checksum(0, buf[:end]) {
		return nil, damaged(path, offset, "the header fails its checksum")
	}
	found := binary.LittleEndian.Uint16(buf[4:])
	magic, newest := versions[0].format()
	for _, h := range versions {
		_, version := h.format()
		if version != found || string(buf[:4]) != magic {
			continue
		}
		if _, err := binary.Decode(buf[headerPrefixSize:end], binary.LittleEndian, h); err == nil {
			return h, nil
		}
	}
	if found > newest && string(buf[:4]) == magic {
		return nil, &versionError{path, found, newest}
	}
	return nil, damaged(path, offset, "the header belongs to another kind of file")
}

// A payload is the part of a header that describes the variable-length bytes after the header.
type payload struct {
	Size, Checksum uint32
}

func payloadOf(data []byte) payload { return payload{uint32(len(data)), checksum(0, data)} }

// read returns the bytes that p describes, or nil if there are none.
func (p payload) read(f File, path string, offset int64, limit uint32) ([]byte, error) {
	if p.Size == 0 {
		return nil, nil
	}
	data := make([]byte, min(p.Size, limit))
	n, err := readUpTo(f, data, offset)
	if err != nil {
		return nil, err
	}
	if payloadOf(data[:n]) != p {
		return nil, damaged(path, offset, "the bytes after the header fail their checksum")
	}
	return data, nil
}

// readUpTo is like ReadAt, but a short read at the end of the file is not an error.
func readUpTo(f File, p []byte, offset int64) (int, error) {
	n, err := f.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

func writeAndSync(f File, p []byte, offset int64) error {
	if _, err := f.WriteAt(p, offset); err != nil {
		return err
	}
	return f.Sync()
}
