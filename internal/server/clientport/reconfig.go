package clientport

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/internal/zk/serverline"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/zab"
)

// A reconfig adds, replaces and removes members, or else lists them all.
type reconfig struct {
	joining []zab.Member
	leaving []int
	total   bool
	version int64
}

// reconfigure does a reconfig, and turns req into the read that answers it. The
// connection's later requests wait meanwhile.
func (c *conn) reconfigure(req *request, body *jute.Reader) error {
	s, session := c.server, c.session.Load()
	r, err := s.readReconfig(body)
	if err != nil {
		return err
	}
	_, timeout := session.Negotiated()
	ctx, cancel := context.WithTimeout(c.ctx, timeout/3)
	defer cancel()
	permission := &backend.Call{Request: backend.Request{Opcode: zkops.OpReconfig}}
	if session.Submit(ctx, permission); !permission.Wait(ctx) {
		return ctx.Err()
	} else if permission.Err != nil {
		return permission.Err
	}
	changed, err := s.Replicator.ChangeMembers(ctx, r.apply)
	switch {
	case errors.Is(err, zab.ErrChangeInProgress):
		return wire.ReconfigInProgress
	case errors.Is(err, zab.ErrNoNewQuorum):
		return wire.NewConfigNoQuorum
	case errors.Is(err, zab.ErrStaticMembership):
		return wire.ReconfigDisabled
	case errors.Is(err, zab.ErrBadMembers):
		return fmt.Errorf("%w: %w", tree.ErrBadArguments, err)
	case err != nil:
		return err
	}
	// The leader describes the membership once it has applied it.
	for serverline.VersionOf(s.Pipeline.Store().Description()) < changed.Version {
		if time.Sleep(time.Millisecond); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	req.Request = backend.Request{Opcode: zkops.OpGetData, Op: tree.Op{Path: tree.ConfigPath}}
	return nil
}

// readReconfig makes the checks that come before that of the permission.
func (s *Server) readReconfig(body *jute.Reader) (r reconfig, err error) {
	joining, leaving, members := body.Text(), body.Text(), body.Text()
	switch r.version, r.total = body.Long(), members != ""; {
	case body.Err() != nil:
		return r, body.Err()
	case !s.DynamicMembership:
		return r, wire.ReconfigDisabled
	case s.Standalone:
		return r, errors.ErrUnsupported
	case r.version != -1 && r.version < s.Replicator.Members().Version: // a later one may be news here
		return r, tree.ErrBadVersion
	case (strings.TrimSpace(joining+leaving) == "") != r.total:
		return r, fmt.Errorf("%w: a reconfig has either joining and leaving servers, or all of them", tree.ErrBadArguments)
	}
	for _, line := range items(joining + members) {
		// ZooKeeper's ids may be any number, so their range is no matter of form.
		key, value, _ := strings.Cut(line, "=")
		server, lineErr := serverline.Parse("server.1", value)
		server.ID, err = strconv.Atoi(strings.TrimPrefix(key, "server."))
		if err = errors.Join(err, lineErr); err != nil {
			return r, fmt.Errorf("%w: %w", tree.ErrBadArguments, err)
		}
		r.joining = append(r.joining, MemberOf(server))
	}
	for _, item := range items(leaving) {
		id, err := strconv.Atoi(item)
		if err != nil {
			return r, fmt.Errorf("%w: %w", tree.ErrBadArguments, err)
		}
		r.leaving = append(r.leaving, id)
	}
	return r, nil
}

// MemberOf keeps a server's line as its note, for /zookeeper/config.
func MemberOf(s serverline.Server) zab.Member {
	return zab.Member{ID: s.ID, Addr: s.Addr, Observer: s.Observer, Note: s.String()}
}

func (r reconfig) apply(now zab.Membership) ([]zab.Member, error) {
	if r.version != -1 && r.version != now.Version {
		return nil, tree.ErrBadVersion
	}
	return append(slices.DeleteFunc(now.Members, func(m zab.Member) bool {
		return r.total || slices.Contains(r.leaving, m.ID) || slices.ContainsFunc(r.joining, func(j zab.Member) bool { return j.ID == m.ID })
	}), r.joining...), nil
}

func items(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' || r == '\n' })
}
