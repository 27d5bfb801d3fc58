package watch

// The entries of a path are kept in three sections: those with a recursive watch, those with a persistent watch but
// no recursive one, and those that have only one-shot watches. An event scans only the sections in which it can fire a
// watch, so a long series of events does not pay again and again for watches that it leaves alone.

// A section is a part of watchedPath.entries.
type section int

const (
	recursiveSection section = iota
	persistentSection
	oneShotSection
)

func sectionOf(modes Mode) section {
	switch {
	case modes&Recursive != 0:
		return recursiveSection
	case modes&Persistent != 0:
		return persistentSection
	default:
		return oneShotSection
	}
}

// move takes p.entries[i] to another section, and returns its new index. A move to a later section changes only the
// entries from i on.
func (p *watchedPath[W]) move(i int, from, to section) int {
	for ; from < to; from++ {
		p.ends[from]--
		i = p.swap(i, int(p.ends[from]))
	}
	for ; from > to; from-- {
		i = p.swap(i, int(p.ends[from-1]))
		p.ends[from-1]++
	}
	return i
}

// swap exchanges two entries, and returns j.
func (p *watchedPath[W]) swap(i, j int) int {
	if i != j {
		p.entries[i], p.entries[j] = p.entries[j], p.entries[i]
		p.entries[i].indexes[p.path] = i
		p.entries[j].indexes[p.path] = j
	}
	return j
}

// candidates returns a prefix of the entries that includes every entry with one of the modes.
func (p *watchedPath[W]) candidates(modes Mode) []entry[W] {
	switch {
	case modes&p.oneShot != 0:
		return p.entries
	case modes&Persistent != 0:
		return p.entries[:p.ends[persistentSection]]
	default:
		return p.entries[:p.ends[recursiveSection]]
	}
}
