package acl

import (
	"fmt"
	"strings"
)

// String returns "scheme:id:perms". It includes a digest's hash.
func (e Entry) String() string { return e.Scheme + ":" + e.ID + ":" + e.Perms.String() }

// String returns the entries separated by commas, in the form that [Parse] reads. It includes password
// hashes, so log l.Masked() instead of l.
func (l List) String() string {
	entries := make([]string, len(l))
	for i, e := range l {
		entries[i] = e.String()
	}
	return strings.Join(entries, ",")
}

// Parse reads "scheme:id:perms[,...]", such as "world:anyone:r,auth::cdrwa". An id may contain colons and
// commas. White space around a field is ignored. Like [List.FixUp], Parse refuses unknown schemes and
// malformed ids.
func Parse(text string) (List, error) {
	if strings.TrimSpace(text) == "" {
		return nil, fmt.Errorf("%w: the text is empty", ErrInvalid)
	}
	var l List
	for i, entryText := range splitEntries(text) {
		e, problem := parseEntry(entryText)
		if problem != "" {
			return nil, entryError(i, e, problem)
		}
		l = append(l, e)
	}
	return l, nil
}

func parseEntry(text string) (e Entry, problem string) {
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
	return e, e.problem()
}

// splitEntries splits text at the commas that are not part of an id.
func splitEntries(text string) []string {
	var entries []string
	start := 0  // the offset of the current entry
	end := 0    // the offset of the next piece
	colons := 0 // the number of colons in the current entry
	for piece := range strings.SplitSeq(text, ",") {
		afterUnescapedComma := end > 0 && text[max(end-2, 0)] != '\\'
		if afterUnescapedComma && startsEntry(piece, colons >= 2) {
			entries = append(entries, text[start:end-1])
			start = end
			colons = 0
		}
		colons += strings.Count(piece, ":")
		end += len(piece) + len(",")
	}
	return append(entries, text[start:])
}

// startsEntry reports whether the piece of text after a comma starts a new entry. It does if it begins with a
// known scheme and a colon. Any other piece starts an entry only if the previous entry already has all three
// fields, and the piece does not look like part of an X.500 name, such as "OU=b".
func startsEntry(piece string, previousIsComplete bool) bool {
	word, _, hasColon := strings.Cut(piece, ":")
	switch strings.TrimSpace(word) {
	case World, Auth, Digest, IP, X509, SASL:
		return hasColon || previousIsComplete
	}
	return previousIsComplete && !strings.Contains(word, "=")
}
