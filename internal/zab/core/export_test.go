package core

// What the harness needs to see beyond the calls of a driver.

// StanceOf returns what c would tell its peers now.
func StanceOf(c *Core) NodeState { return c.stance() }

// ComparePositions ranks two histories.
func ComparePositions(p, q Position) int { return p.compare(q) }
