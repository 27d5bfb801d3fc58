package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/internal/base/chunk"
	"github.com/zooid/zooid/internal/client/backend"
	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/internal/zk/wire"
	"github.com/zooid/zooid/internal/zk/zkops"
	"github.com/zooid/zooid/tree"
)

// ErrConnection is wrapped by the errors of a server that is silent or has hung up.
var ErrConnection = errors.New("the connection failed")

// A Download is a session on a client port that serves one backup. A backup belongs to
// its connection, so unlike a client it never moves to another server.
type Download struct {
	conn    net.Conn
	frames  wire.FrameReader
	timeout time.Duration
}

// Begin opens a session with digest credentials, and has the server catch up with its
// leader. timeout bounds each answer. The caller closes conn, which also cancels.
func Begin(conn net.Conn, credentials []string, timeout time.Duration) (*Download, error) {
	d := &Download{conn, wire.FrameReader{In: conn, Limit: 2 * chunk.MaxSize}, timeout}
	frame, err := d.exchange((&wire.Handshake{Timeout: timeout}).AppendRequest(nil))
	if err != nil {
		return nil, err
	}
	granted, err := wire.ReadHandshakeReply(frame)
	if err != nil || granted.Timeout <= 0 {
		return nil, fmt.Errorf("%w: the server granted no session", ErrConnection)
	}
	d.timeout = granted.Timeout
	for _, credential := range credentials {
		auth := backend.Request{Opcode: zkops.OpAuth, Op: tree.Op{Path: acl.Digest, Data: []byte(credential)}}
		if _, err := d.ask(wire.EncodeRequest(&auth)); err != nil {
			return nil, err
		}
	}
	_, err = d.ask(wire.EncodeRequest(&backend.Request{Opcode: zkops.OpSync, Op: tree.Op{Path: "/"}}))
	return d, err
}

// Copy writes the backup to w, and ends the session. w may be as slow as it likes.
func (d *Download) Copy(w io.Writer) error {
	var pinger sync.WaitGroup
	defer pinger.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	pinger.Go(func() { d.ping(ctx) })
	err := d.copyPieces(w)
	if !errors.Is(err, ErrConnection) {
		_, _ = d.ask(bare(zkops.OpCloseSession)) // or else it expires
	}
	return err
}

func (d *Download) copyPieces(w io.Writer) error {
	for {
		body, err := d.ask(bare(zkops.OpBackup))
		switch {
		case errors.Is(err, tree.ErrNoAuth):
			return fmt.Errorf("only the super identity may take a backup: %w", err)
		case errors.Is(err, errors.ErrUnsupported):
			return fmt.Errorf("only a zooid server gives backups: %w", err)
		case err != nil:
			return err
		}
		piece := body.Buffer()
		if len(piece) == 0 {
			return body.Err()
		}
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
}

func (d *Download) ping(ctx context.Context) {
	ticker := time.NewTicker(d.timeout / 4)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_ = d.send(bare(zkops.OpPing)) // the next request will fail too
		case <-ctx.Done():
			return
		}
	}
}

// bare returns a request without a body.
func bare(op zkops.Opcode) []byte {
	return wire.EndFrame(jute.AppendInt(jute.AppendInt(wire.BeginFrame(nil), 0), int32(op)), 0)
}

// ask returns the body of the reply, which is valid until the next call.
func (d *Download) ask(request []byte) (*jute.Reader, error) {
	for frame, err := d.exchange(request); ; frame, err = d.receive() {
		if err != nil {
			return nil, err
		}
		body := jute.NewReader(frame)
		switch header := wire.ReadReplyHeader(&body); {
		case header.Code != 0:
			return nil, header.Code.Err()
		case header.Xid != wire.XidPing:
			return &body, body.Err()
		}
	}
}

func (d *Download) exchange(request []byte) ([]byte, error) {
	if err := errors.Join(d.conn.SetReadDeadline(time.Now().Add(d.timeout)), d.send(request)); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrConnection, err)
	}
	return d.receive()
}

func (d *Download) send(request []byte) error {
	if err := d.conn.SetWriteDeadline(time.Now().Add(d.timeout)); err != nil {
		return err
	}
	_, err := d.conn.Write(request)
	return err
}

func (d *Download) receive() ([]byte, error) {
	frame, err := d.frames.Next()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrConnection, err)
	}
	return frame, nil
}
