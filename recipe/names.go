package recipe

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A kind is the part of a ticket's name just before its number. The names are
// Curator's, so that Go and Java can stand in one line.
type kind string

const (
	lockKind  kind = "lock-"
	latchKind kind = "latch-"
	readKind  kind = "__READ__"
	writeKind kind = "__WRIT__"
	leaseKind kind = "lease-"
	guestKind kind = "guest-"
	itemKind  kind = "item-"
)

// uniquePrefix lets a node be found again when the reply to its create is lost.
func uniquePrefix() string {
	var b [16]byte
	rand.Read(b[:])
	return fmt.Sprintf("_c_%x-%x-%x-%x-%x-", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// An entry is a sequential node.
type entry struct {
	name   string
	kind   kind
	number int32
}

// parseEntry takes ten characters for the number, or eleven once the counter has
// wrapped around to below -999999999.
func parseEntry(name string) (e entry, ok bool) {
	for width := 10; width <= min(11, len(name)); width++ {
		stem, digits := name[:len(name)-width], name[len(name)-width:]
		for _, k := range [...]kind{lockKind, latchKind, readKind, writeKind, leaseKind, guestKind, itemKind} {
			if strings.HasSuffix(stem, string(k)) {
				if n, err := strconv.ParseInt(digits, 10, 32); err == nil {
					return entry{name, k, int32(n)}, true
				}
			}
		}
	}
	return entry{}, false
}

// compare holds across a wrap-around of the counter.
func (e entry) compare(other entry) int { return int(e.number - other.number) }

// entries leaves out the names that are not those of entries.
func entries(names []string) []entry {
	found := make([]entry, 0, len(names))
	for _, name := range names {
		if e, ok := parseEntry(name); ok {
			found = append(found, e)
		}
	}
	return found
}

func oldestFirst(names []string) []entry {
	line := entries(names)
	slices.SortFunc(line, entry.compare)
	return line
}
