package acl

import (
	"fmt"
	"strings"
)

// String returns "scheme:id:perms". It includes a digest's hash.
func (e Entry) String() string { return e.Scheme + ":" + e.ID + ":" + e.Perms.String() }

// String returns the entries separated by commas, as [Parse] reads them. It
// includes digests' hashes, so log l.Masked() instead.
func (l List) String() string {
	entries := make([]string, len(l))
	for i, e := range l {
		entries[i] = e.String()
	}
	return strings.Join(entries, ",")
}

// Parse reads "scheme:id:perms[,...]", such as "world:anyone:r,auth::cdrwa".
// An id may hold colons and commas, and blanks around a field are ignored.
// Like [List.FixUp], it refuses unknown schemes and malformed ids.
func Parse(text string) (List, error) {
	if strings.TrimSpace(text) == "" {
		return nil, fmt.Errorf("%w: the text is empty", ErrInvalid)
	}
	var l List
	for i, entryText := range splitEntries(text) {
		e, flaw := parseEntry(entryText)
		if flaw != "" {
			return nil, entryError(i, e, flaw)
		}
		l = append(l, e)
	}
	return l, nil
}

func parseEntry(text string) (e Entry, flaw string) {
	first, last := strings.Index(text, ":"), strings.LastIndex(text, ":")
	if first >= 0 {
		e.Scheme = strings.TrimSpace(text[:first])
	}
	if first == last {
		return e, `the form must be "scheme:id:perms"`
	}
	e.ID = strings.TrimSpace(text[first+1 : last])
	perms, ok := parsePerms(strings.TrimSpace(text[last+1:]))
	if !ok {
		return e, `it must end in permissions, from the letters "cdrwa"`
	}
	e.Perms = perms
	return e, e.flaw()
}

// splitEntries cuts text at the commas that are not part of an id.
func splitEntries(text string) []string {
	var entries []string
	start, end, colons := 0, 0, 0
	for piece := range strings.SplitSeq(text, ",") {
		if end > 0 && text[max(end-2, 0)] != '\\' && opensEntry(piece, colons >= 2) {
			entries = append(entries, text[start:end-1])
			start, colons = end, 0
		}
		colons += strings.Count(piece, ":")
		end += len(piece) + len(",")
	}
	return append(entries, text[start:])
}

// opensEntry reports whether the piece after a comma starts a new entry. Once
// the entry before has all its fields, only a part of an X.500 name does not.
func opensEntry(piece string, previousIsWhole bool) bool {
	word, _, hasColon := strings.Cut(piece, ":")
	switch strings.TrimSpace(word) {
	case World, Auth, Digest, IP, X509, SASL:
		return hasColon || previousIsWhole
	}
	return previousIsWhole && !strings.Contains(word, "=")
}
