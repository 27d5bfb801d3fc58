package clientport

import (
	"errors"
	"slices"
	"time"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
)

var errFinished = errors.New("the connection is ending")

// A request is an exchange on one connection.
type request struct {
	wire.Exchange
	conn      *conn
	readAt    time.Time
	frameSize int
	// last means that the connection ends with the reply.
	last bool
}

// Completed implements [backend.Receiver].
func (r *request) Completed() {
	r.ReleaseData()
	r.conn.put(outgoing{request: r})
}

// read submits requests until the connection fails, or one of them is the last.
func (c *conn) read() error {
	defer c.backup.end()
	for last := false; !last; {
		size, err := c.nextSize()
		if err != nil {
			return err
		}
		req := c.outbox.awaitRoom(size)
		if req == nil {
			return errFinished
		}
		err = c.withFrame(size, func(frame []byte) (err error) {
			last, err = c.submit(req, frame)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) submit(req *request, frame []byte) (last bool, err error) {
	in := jute.NewReader(frame)
	req.conn, req.Receiver, req.readAt = c, req, c.readAt
	if req.Xid, req.Asked = in.Int(), zkops.Opcode(in.Int()); in.Err() != nil {
		return true, in.Err()
	}
	if req.Err = req.ReadRequest(&in, c); req.Err == nil {
		req.Err = c.screen(req, &in)
	}
	last = req.Asked == zkops.OpCloseSession || endsConnection(req.Err)
	if req.last = last; req.Err != nil {
		req.Opcode = zkops.OpError // so that it is only answered, in its turn
	}
	c.pass(&req.Call)
	return last, nil
}

func endsConnection(err error) bool {
	return err != nil && (errors.Is(err, wire.ErrUnknownOpcode) || errors.Is(err, acl.ErrAuthFailed) || errors.Is(err, wire.AuthRequired))
}

// screen applies the port's own settings to a request, and returns any refusal.
func (c *conn) screen(req *request, body *jute.Reader) error {
	switch s := c.server; {
	case req.Asked == zkops.OpAuth:
		identities, err := acl.Authenticate(req.Op.Path, req.Op.Data, s.SuperDigest)
		req.addIdentities(identities)
		return err
	case req.Asked == zkops.OpSASL:
		return c.stepSASL(req)
	case len(s.RequireAuth) > 0 && !slices.ContainsFunc(c.session.Load().Identities(), s.isRequired):
		return wire.AuthRequired
	case req.Asked == zkops.OpReconfig:
		return c.reconfigure(req, body)
	case req.Asked == zkops.OpBackup:
		return c.continueBackup(req)
	case s.DisableTTL && hasTTL(req.Op):
		return errors.ErrUnsupported
	case s.DisableTTL && slices.ContainsFunc(req.Ops, hasTTL):
		return &tree.MultiError{Index: slices.IndexFunc(req.Ops, hasTTL), Err: errors.ErrUnsupported}
	case s.LimitValues:
		return req.CheckBytes()
	}
	return nil
}

func (s *Server) isRequired(who acl.Identity) bool { return slices.Contains(s.RequireAuth, who.Scheme) }

func hasTTL(op tree.Op) bool { return op.Mode == tree.TTL || op.Mode == tree.TTLSequential }

// addIdentities makes r the write that takes them into the log. The credential stays
// behind.
func (r *request) addIdentities(identities []acl.Identity) {
	r.Request = backend.Request{Opcode: zkops.OpAuth, Extras: &backend.Extras{Identities: identities}}
}
