package embed

import (
	"context"
	"net"
	"slices"
	"strconv"

	"github.com/zooid/zooid/internal/server/clientport"
	"github.com/zooid/zooid/internal/zk/serverline"
	"github.com/zooid/zooid/zab"
)

type (
	// A Member is one node of an ensemble. Its Note, if that is a line such as those of
	// [ClientPort].Members, goes into /zookeeper/config.
	Member = zab.Member
	// A Membership is the members of an ensemble.
	Membership = zab.Membership
)

// Members returns the membership as far as this node knows. A change shows once it is complete.
func (n *Node) Members() Membership { return n.replicator.Members() }

// ChangeMembers gives the ensemble the members that edit makes of the present ones, and
// returns once the change is complete. It needs [Config].DynamicMembership, and refuses a
// change whose new majority is not up to date, or with a new voter or address that the others
// cannot reach: see [zab.Replicator.ChangeMembers].
func (n *Node) ChangeMembers(ctx context.Context, edit func(Membership) ([]Member, error)) (Membership, error) {
	return n.replicator.ChangeMembers(ctx, edit)
}

// listed returns the members that ClientPort.Members names, if any.
func (c *Config) listed() (members []Member) {
	servers, _ := c.ClientPort.members() // check has seen them
	for _, s := range servers {
		members = append(members, clientport.MemberOf(s))
	}
	return members
}

// describer returns how to make the data of /zookeeper/config, which is empty when
// standalone.
func (c *Config) describer() func(Membership) string {
	standalone, dynamic, listed := len(c.Peers) == 0, c.DynamicMembership, c.listed()
	return func(m Membership) string {
		if standalone {
			return ""
		}
		if !dynamic {
			// Files may change in ways that the stored membership does not follow.
			if m.Version = 0; slices.Equal(voterIDs(listed), voterIDs(m.Members)) {
				m.Members = listed
			}
		}
		var servers []serverline.Server
		for _, member := range m.Members {
			if member.Addr != "" {
				servers = append(servers, serverOf(member))
			}
		}
		return serverline.Describe(servers, m.Version)
	}
}

func voterIDs(members []Member) (ids []int) {
	for _, m := range members {
		if !m.Observer {
			ids = append(ids, m.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

func serverOf(m Member) serverline.Server {
	s, err := serverline.ParseLine(m.Note)
	if err != nil {
		_, port, _ := net.SplitHostPort(m.Addr)
		s.ElectionPort, _ = strconv.Atoi(port) // there is none, and clients expect one
	}
	s.ID, s.Addr, s.Observer = m.ID, m.Addr, m.Observer
	return s
}
