package embed

import (
	"github.com/zooid/zooid/internal/datadir"
	"github.com/zooid/zooid/txnlog"
)

// checkDir refuses a directory in which the node would start an empty tree beside real data.
func (c *Config) checkDir() error {
	if c.Dir == "" {
		return nil // package zab refuses that, or picks a name within FS
	}
	disk := c.FS
	if disk == nil {
		disk = txnlog.OS()
	}
	return datadir.CheckStart(disk, c.Dir)
}
