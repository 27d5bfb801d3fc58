package pipeline

import "github.com/zooid/zooid/internal/client/backend"

// An entry is a call that waits for its turn.
type entry struct {
	call *backend.Call
	cost int64 // taken from the budgets
	// record and sequence are set for a write.
	record   []byte
	sequence uint64
	// barrier is the one that a read or a sync waits for, if not 0.
	barrier uint64
}

// queue is a ring whose size is a power of two.
type queue struct {
	ring        []entry
	first, size int
}

// keptRing is the largest ring that an idle session keeps.
const keptRing = 4096

func (q *queue) len() int        { return q.size }
func (q *queue) at(i int) *entry { return &q.ring[(q.first+i)&(len(q.ring)-1)] }
func (q *queue) head() *entry    { return q.at(0) }

func (q *queue) push(e entry) {
	if q.size == len(q.ring) {
		grown := make([]entry, max(2*q.size, 2))
		for i := range q.size {
			grown[i] = *q.at(i)
		}
		q.ring, q.first = grown, 0
	}
	q.size++
	*q.at(q.size - 1) = e
}

func (q *queue) pop() entry {
	e := *q.head()
	*q.head() = entry{}
	q.first, q.size = q.first+1, q.size-1
	if q.size == 0 && len(q.ring) > keptRing {
		*q = queue{}
	}
	return e
}
