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

// ErrConnection is wrapped by the error for a server that does not answer or has closed the connection.
var ErrConnection = errors.New("the connection failed")

// A Download is a session on a server's client port that fetches one backup. The server ties a backup to its
// connection, so a Download, unlike a client, never moves to another server.
type Download struct {
	conn    net.Conn
	frames  wire.FrameReader
	timeout time.Duration
}

// Begin opens a session, authenticates with the digest credentials, and makes the server catch up with its
// leader. It requests the given session timeout. The timeout that the server grants also bounds the wait for each
// later reply. The caller must close conn, and may do so early to cancel the download.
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
		if _, err := d.call(wire.EncodeRequest(&auth)); err != nil {
			return nil, err
		}
	}
	_, err = d.call(wire.EncodeRequest(&backend.Request{Opcode: zkops.OpSync, Op: tree.Op{Path: "/"}}))
	return d, err
}

// Copy writes the backup to w, and closes the session. It pings the server meanwhile, so a slow writer does not
// make the session expire.
func (d *Download) Copy(w io.Writer) error {
	var pinger sync.WaitGroup
	defer pinger.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	pinger.Go(func() { d.ping(ctx) })
	err := d.copyPieces(w)
	if !errors.Is(err, ErrConnection) {
		_, _ = d.call(emptyRequest(zkops.OpCloseSession)) // if this fails, the session expires instead
	}
	return err
}

// copyPieces requests one piece of the backup after another. An empty piece marks the end.
func (d *Download) copyPieces(w io.Writer) error {
	for {
		body, err := d.call(emptyRequest(zkops.OpBackup))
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

// ping keeps the session alive until ctx is done.
func (d *Download) ping(ctx context.Context) {
	ticker := time.NewTicker(d.timeout / 4)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			_ = d.send(emptyRequest(zkops.OpPing)) // if this fails, the next request fails too and reports the error
		case <-ctx.Done():
			return
		}
	}
}

// emptyRequest returns the frame of a request that has no body.
func emptyRequest(op zkops.Opcode) []byte {
	return wire.EndFrame(jute.AppendInt(jute.AppendInt(wire.BeginFrame(nil), 0), int32(op)), 0)
}

// call sends a request, skips any replies to pings, and returns the body of the request's reply. The body is
// valid until the next call.
func (d *Download) call(request []byte) (*jute.Reader, error) {
	frame, err := d.exchange(request)
	for err == nil {
		body := jute.NewReader(frame)
		header := wire.ReadReplyHeader(&body)
		if header.Code != 0 {
			return nil, header.Code.Err()
		}
		if header.Xid != wire.XidPing {
			return &body, body.Err()
		}
		frame, err = d.receive()
	}
	return nil, err
}

// exchange sends a request, and returns the next frame that arrives.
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
