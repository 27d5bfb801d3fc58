package core

// What the harness needs to see beyond the calls of a driver.

// StanceOf returns what c would tell its peers now.
func StanceOf(c *Core) Stance { return c.stance() }

// IsQuorum reports whether the members for whom is holds form a quorum of m.
func IsQuorum(m Membership, is func(Member) bool) bool { return m.quorum(is) }

// ComparePositions ranks two histories.
func ComparePositions(p, q Position) int { return p.compare(q) }
