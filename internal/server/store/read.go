package store

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
)

// superuser passes every ACL. The node uses it for its own reads.
var superuser = acl.Caller{{Scheme: acl.Super}}

// SkipACL is an identity that every session gets on a node that is configured to check no ACL. The setting is
// expressed as an identity because identities are logged. All replicas therefore give the session's writes the
// same outcome, whatever their own settings are.
var SkipACL = acl.Identity{Scheme: acl.Super, ID: "skipACL"}

// maxMultiReadSize bounds the response to a multiRead. A short request can name one large znode
// many times, and the response is encoded whole.
const maxMultiReadSize = 64 << 20

// Read fills in the response to a read. It ignores the call's watcher: see [Update.ReadAndWatch].
func (v *View) Read(client *Client, c *backend.Call) {
	t := v.Machine.Tree
	path := c.Op.Path
	switch c.Opcode {
	case zkops.OpGetData:
		c.Data, c.Err = t.GetInto(client.Caller, path, &c.Stat)
	case zkops.OpExists:
		c.Stat, c.Err = t.Exists(client.Caller, path)
	case zkops.OpGetChildren, zkops.OpGetChildren2:
		c.Children, c.Stat, c.Err = t.Children(client.Caller, path)
	case zkops.OpGetACL:
		c.ACL, c.Stat, c.Err = t.ACL(client.Caller, path)
	case zkops.OpAddWatch:
		// This call reads nothing. [Update.ReadAndWatch] sets its watch.
	default:
		v.readForClientPort(client, c)
	}
}

// readForClientPort serves the reads that only ZooKeeper's protocol has.
func (v *View) readForClientPort(client *Client, c *backend.Call) {
	t := v.Machine.Tree
	path := c.Op.Path
	switch c.Opcode {
	case zkops.OpMultiRead:
		v.multiRead(client, c)
	case zkops.OpGetAllChildrenNumber:
		var count int
		count, c.Err = t.CountDescendants(client.Caller, path)
		c.Stat.NumChildren = int32(count)
	case zkops.OpGetEphemerals:
		lacksPrefix := func(p string) bool { return !strings.HasPrefix(p, path) }
		c.Children = slices.DeleteFunc(t.Ephemerals(client.SessionID), lacksPrefix)
	case zkops.OpWhoAmI:
		for _, identity := range client.Caller {
			if identity != SkipACL {
				c.ACL = append(c.ACL, acl.Entry{Scheme: identity.Scheme, ID: identity.ID})
			}
		}
	case zkops.OpSASL, zkops.OpBackup:
		// The client port does the work. It submits these only to keep their replies in order.
	case zkops.OpReconfig:
		// This only checks the permission. The client port makes the change afterwards.
		list, _, _ := t.ACL(superuser, tree.ConfigPath)
		if !list.Allows(client.Caller, acl.Write) {
			c.Err = tree.ErrNoAuth
		}
	default:
		c.Err = fmt.Errorf("%w: opcode %d", errors.ErrUnsupported, c.Opcode)
	}
}

func (v *View) multiRead(client *Client, c *backend.Call) {
	size := 0
	c.Answers = make([]backend.Response, 0, len(c.Reads))
	for _, read := range c.Reads {
		step := backend.Call{Request: backend.Request{Opcode: read.Opcode, Op: tree.Op{Path: read.Path}}}
		v.Read(client, &step)
		c.Answers = append(c.Answers, step.Response)
		size += step.Data.Len()
		for _, name := range step.Children {
			size += bytesPerName + len(name)
		}
		if size > maxMultiReadSize {
			c.Answers = nil
			c.Err = fmt.Errorf("%w: the answer is over %d bytes", backend.ErrTooLarge, maxMultiReadSize)
			return
		}
	}
}

// Description returns the data of /zookeeper/config.
func (v *View) Description() string {
	data, _, _ := v.Machine.Tree.Get(superuser, tree.ConfigPath) // that znode cannot be deleted
	return data.String()
}
