package clientport

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/internal/zk/serverline"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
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
	// The pipeline answers an OpReconfig by checking the session's permission, and does nothing else.
	if _, err := c.call(ctx, backend.Request{Opcode: zkops.OpReconfig}); err != nil {
		return err
	}

	// The watch is added before the change, so that a refusal at the limit on watches changes nothing.
	configChanged := make(signalWatcher, 1)
	defer session.Unwatch(configChanged)
	addWatch := backend.Request{
		Opcode:  zkops.OpAddWatch,
		Op:      tree.Op{Path: tree.ConfigPath},
		Mode:    watch.Persistent,
		Watcher: configChanged,
	}
	if _, err := c.call(ctx, addWatch); err != nil {
		return err
	}
	membership, err := s.Replicator.ChangeMembers(ctx, r.apply)
	if err != nil {
		return reconfigError(err)
	}
	if err := c.awaitConfig(ctx, membership.Version, configChanged); err != nil {
		return err
	}
	req.Request = getConfig()
	return nil
}

// awaitConfig waits until /zookeeper/config on this node shows at least the given version. The znode lags
// behind the membership, because the leader writes it only after it has applied the change.
func (c *conn) awaitConfig(ctx context.Context, version int64, configChanged signalWatcher) error {
	for {
		config, err := c.call(ctx, getConfig())
		if err != nil {
			return err
		}
		if serverline.VersionOf(config.Data.String()) >= version {
			return nil
		}
		select {
		case <-configChanged:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func getConfig() backend.Request {
	return backend.Request{Opcode: zkops.OpGetData, Op: tree.Op{Path: tree.ConfigPath}}
}

// call runs a request in the connection's session and waits for the response, which the client does not see.
func (c *conn) call(ctx context.Context, req backend.Request) (*backend.Response, error) {
	call := &backend.Call{Request: req}
	c.session.Load().Submit(ctx, call)
	if !call.Wait(ctx) {
		return nil, ctx.Err()
	}
	return &call.Response, call.Err
}

// A signalWatcher turns watch events into wake-ups. It needs a buffer of one.
type signalWatcher chan struct{}

// Notify implements [backend.Watcher].
func (w signalWatcher) Notify(*backend.Event) {
	select {
	case w <- struct{}{}:
	default:
	}
}

// reconfigError translates an error from ChangeMembers into one that has a ZooKeeper error code, if possible.
func reconfigError(err error) error {
	switch {
	case errors.Is(err, zab.ErrChangeInProgress):
		return wire.ReconfigInProgress
	case errors.Is(err, zab.ErrNoNewQuorum):
		return wire.NewConfigNoQuorum
	case errors.Is(err, zab.ErrStaticMembership):
		return wire.ReconfigDisabled
	case errors.Is(err, zab.ErrBadMembers):
		return fmt.Errorf("%w: %w", tree.ErrBadArguments, err)
	default:
		return err
	}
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
