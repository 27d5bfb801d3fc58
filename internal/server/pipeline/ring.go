package pipeline

// maxIdleRing is the largest buffer that an empty ring keeps.
const maxIdleRing = 4096

// A ring is a first-in, first-out list of entries. The length of its buffer is a power of two.
type ring struct {
	buffer       []entry
	first, count int
}

func (r *ring) len() int { return r.count }

// at returns the entry that is i places behind the head.
func (r *ring) at(i int) *entry { return &r.buffer[(r.first+i)&(len(r.buffer)-1)] }

func (r *ring) head() *entry { return r.at(0) }

func (r *ring) push(e entry) {
	if r.count == len(r.buffer) {
		grown := make([]entry, max(2*r.count, 2))
		for i := range r.count {
			grown[i] = *r.at(i)
		}
		r.buffer = grown
		r.first = 0
	}
	r.count++
	*r.at(r.count - 1) = e
}

func (r *ring) pop() entry {
	e := *r.head()
	*r.head() = entry{}
	r.first++
	r.count--
	if r.count == 0 && len(r.buffer) > maxIdleRing {
		*r = ring{}
	}
	return e
}
