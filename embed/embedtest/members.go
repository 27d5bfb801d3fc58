package embedtest

import (
	"context"
	"maps"
	"slices"

	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/txnlog"
)

// SetVoters changes the voters as an operator would, and returns when the cluster has
// settled. An id that is one above the highest so far starts a new node. Nodes that are
// no longer voters go on as observers.
//
// With embed.Config.DynamicMembership it asks the leader. Otherwise it restarts the
// running nodes one at a time with the new Peers, which closes their in-process clients.
// Keep at least one of the present voters: new nodes that list only each other would found
// an ensemble of their own.
func (c *Cluster) SetVoters(ids ...int) {
	c.t.Helper()
	if !slices.ContainsFunc(ids, func(id int) bool { return c.peers[id] != "" }) {
		c.t.Fatalf("embedtest: none of the new voters %v is a voter now", ids)
	}
	running := slices.Clone(c.members)
	present := c.peers
	c.peers = map[int]string{}
	for _, id := range ids {
		c.peers[id] = host(id)
	}
	for _, id := range slices.Sorted(maps.Keys(c.peers)) {
		if id == len(c.members)+1 {
			c.members = append(c.members, &member{id: id, disk: txnlog.NewMemFS()})
			c.join(c.member(id), present)
		}
		c.member(id)
	}
	if c.dynamic {
		c.requestVoters(running)
	}
	for _, m := range running {
		if m.node != nil && !c.dynamic {
			c.Stop(m.id)
			c.start(m)
			c.await("a restarted node", func() bool { return m.node.Status().Leader != 0 })
		}
	}
	c.Settle()
}

// join starts a new node. With a dynamic membership its Peers only find the ensemble, so
// they list the present voters too.
func (c *Cluster) join(m *member, present map[int]string) {
	c.t.Helper()
	if wanted := c.peers; c.dynamic {
		defer func() { c.peers = wanted }()
		c.peers = maps.Clone(present)
		c.peers[m.id] = host(m.id)
	}
	c.start(m)
}

func (c *Cluster) requestVoters(running []*member) {
	c.t.Helper()
	var members []embed.Member
	for id, addr := range c.peers {
		members = append(members, embed.Member{ID: id, Addr: addr})
	}
	c.await("the new nodes to catch up", func() bool {
		return !slices.ContainsFunc(c.members[len(running):], func(m *member) bool { return m.node.Status().Leader == 0 })
	})
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if _, err := c.Node(c.Leader()).ChangeMembers(ctx, func(embed.Membership) ([]embed.Member, error) { return members, nil }); err != nil {
		c.t.Fatalf("embedtest: changing the voters: %v", err)
	}
}
