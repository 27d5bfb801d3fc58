package embed

import (
	"github.com/zooid/zooid/internal/datadir"
	"github.com/zooid/zooid/txnlog"
)

// checkDir refuses a directory that holds data which the node would ignore, such as Apache ZooKeeper's. The node
// would otherwise start with an empty tree.
func (c *Config) checkDir() error {
	if c.Dir == "" {
		return nil // package zab refuses an empty Dir, or picks a name if FS is set
	}
	disk := c.FS
	if disk == nil {
		disk = txnlog.OS()
	}
	return datadir.CheckStart(disk, c.Dir)
}
