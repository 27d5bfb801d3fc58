package remote

import (
	"fmt"
	"slices"
)

// maxTroubles bounds the list for a host provider that never repeats itself.
const maxTroubles = 7

// troubles holds the latest failure at each server since one last took the session.
type troubles []trouble

type trouble struct {
	addr string
	err  error
}

func (t troubles) index(addr string) int {
	return slices.IndexFunc(t, func(known trouble) bool { return known.addr == addr })
}

func (t *troubles) note(addr string, err error) {
	if i := t.index(addr); i >= 0 {
		(*t)[i].err = err
	} else {
		*t = append((*t)[max(len(*t)+1-maxTroubles, 0):], trouble{addr, err})
	}
}

// addTo returns err with each failure behind it, on one line.
func (t troubles) addTo(err error) error {
	for _, known := range t {
		err = fmt.Errorf("%w; server %q: %w", err, known.addr, known.err)
	}
	return err
}

// Explain adds to err why no server has taken the session, if none has.
func (c *Conn) Explain(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.id != 0 {
		return err
	}
	return c.troubles.addTo(err)
}
