package core

// These functions give the test harness what the driver's interface does not expose.

// NodeStateOf returns the state that a heartbeat of c would carry now.
func NodeStateOf(c *Core) NodeState { return c.nodeState() }

// ComparePositions orders two histories, as the election does.
func ComparePositions(p, q Position) int { return p.compare(q) }
