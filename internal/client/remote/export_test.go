package remote

// SetXid sets the xid of the last request, so that the next request gets the one after it.
func (c *Conn) SetXid(xid int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.xid = xid
}
