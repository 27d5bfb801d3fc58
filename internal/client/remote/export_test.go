package remote

// SetXid makes the next request follow the given number.
func (c *Conn) SetXid(xid int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.xid = xid
}
