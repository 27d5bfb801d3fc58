package txnlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

const (
	formatVersion = 1

	// sectorSize is what a disk writes atomically. No header is larger.
	sectorSize = 512

	headerPrefixSize = 8
	checksumSize     = 4
)

// A header is the fields at the start of one kind of file. They are exported
// and of fixed size for encoding/binary, which stores them in order.
type header interface {
	magic() string
}

func checksum(seed uint32, p []byte) uint32 {
	return crc32.Update(seed, crc32.MakeTable(crc32.Castagnoli), p)
}

func headerSize(h header) int64 { return int64(headerPrefixSize + binary.Size(h) + checksumSize) }

func writeHeader(f File, h header) error {
	buf := append(make([]byte, 0, headerSize(h)), h.magic()...)
	buf = binary.LittleEndian.AppendUint16(buf, formatVersion)
	buf = binary.LittleEndian.AppendUint16(buf, uint16(binary.Size(h)))
	buf, err := binary.Append(buf, binary.LittleEndian, h)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(binary.LittleEndian.AppendUint32(buf, checksum(0, buf)), 0)
	return err
}

func syncHeader(f File, h header) error {
	if err := writeHeader(f, h); err != nil {
		return err
	}
	return f.Sync()
}

func readHeader(f File, path string, h header) error {
	buf := make([]byte, sectorSize)
	n, err := readUpTo(f, buf, 0)
	if err != nil {
		return err
	}
	end := headerPrefixSize + int(binary.LittleEndian.Uint16(buf[6:]))
	if end+checksumSize > n || binary.LittleEndian.Uint32(buf[end:]) != checksum(0, buf[:end]) {
		return damaged(path, 0, "the header fails its checksum")
	}
	if version := binary.LittleEndian.Uint16(buf[4:]); version > formatVersion {
		return fmt.Errorf("%q has format version %d, and this program reads only up to %d", path, version, formatVersion)
	}
	_, err = binary.Decode(buf[headerPrefixSize:end], binary.LittleEndian, h)
	if err != nil || string(buf[:4]) != h.magic() {
		return damaged(path, 0, "the header is that of another kind of file")
	}
	return nil
}

// readUpTo is ReadAt, for which the end of the file is no error.
func readUpTo(f File, p []byte, offset int64) (int, error) {
	n, err := f.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}
