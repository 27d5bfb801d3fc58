package zkimport

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"path/filepath"

	"github.com/zooid/zooid/acl"
)

// readSnapshot returns the state in f, which may hold any part of the writes after f.zxid.
func readSnapshot(f file, r io.Reader) (_ *database, err error) {
	switch filepath.Ext(f.path) {
	case ".gz":
		if r, err = gzip.NewReader(r); err != nil {
			return nil, err
		}
	case ".snappy":
		r = newSnappyReader(r)
	}
	s, db := newStream(r), newDatabase(f.zxid)
	s.header("ZKSN")
	for n := s.int(); n > 0 && s.err == nil; n-- {
		db.sessions[s.long()] = struct{}{}
		s.int() // its timeout
	}
	db.readZnodes(s, db.readACLs(s))
	s.seal()
	if s.more() { // since 3.6
		zxid, version, sum := s.long(), s.int(), s.long()
		s.seal()
		if zxid != 0 {
			db.expected, db.reach = digest{version, sum}, max(db.reach, zxid)
		}
	}
	if s.more() { // since 3.9
		db.reach = max(db.reach, s.long())
		s.seal()
	}
	if s.more() {
		s.fail(errors.New("bytes follow its end"))
	}
	return db, s.err
}

func (db *database) readACLs(s *stream) map[int64]*acl.List {
	const openKey = -1
	table := map[int64]*acl.List{openKey: db.share(acl.Open())}
	for n := s.int(); n > 0 && s.err == nil; n-- {
		key := s.long()
		var list acl.List
		for n := s.int(); n > 0 && s.err == nil; n-- {
			list = append(list, acl.Entry{Perms: acl.Perms(s.int()), Scheme: s.text(), ID: s.text()})
		}
		table[key] = db.share(list)
	}
	return table
}

func (db *database) readZnodes(s *stream, acls map[int64]*acl.List) {
	// The root is written as "", since "/" ends the list.
	for path := s.text(); path != "/" && s.err == nil; path = s.text() {
		if path == "" {
			path = "/"
		}
		n := &znode{
			path: path, data: bytes.Clone(s.buffer()), acl: acls[s.long()],
			czxid: s.long(), mzxid: s.long(), ctime: s.long(), mtime: s.long(),
			version: s.int(), created: s.int(), aversion: s.int(),
			owner: s.long(), pzxid: s.long(),
		}
		db.add(n)
		db.reach = max(db.reach, n.mzxid, n.pzxid)
	}
}

// seal checks all that has been read so far.
func (s *stream) seal() {
	if sum := int64(s.sum.Sum32()); s.long() != sum || s.text() != "/" {
		s.fail(errChecksum)
	}
}
