package main

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/bench/harness"
	"github.com/zooid/zooid/internal/compat/ensemble"
	"github.com/zooid/zooid/transport"
)

const (
	host  = "127.0.0.1"
	never = math.MaxInt32 // a snapshotEvery that is never reached, even when scaled down
)

// A setup says how an ensemble and its clients differ from the defaults.
type setup struct {
	nodes         int // 3 if zero
	onFollower    bool
	digest, tls   bool
	snapshotEvery int
}

func (t *trial) start() {
	ports, err := ensemble.FreePorts(cmp.Or(t.nodes, 3))
	t.check(err)
	cfg := embed.Config{Peers: map[int]string{}, ClientAddr: host + ":0", Logger: slog.New(slog.DiscardHandler)}
	for i, port := range ports {
		cfg.Peers[i+1] = fmt.Sprint(host, ":", port)
	}
	if t.snapshotEvery != 0 {
		cfg.SnapshotEvery = t.scaled(t.snapshotEvery)
	}
	if t.tls {
		t.useTLS(&cfg)
	}
	if t.digest {
		credential := []byte("bench:" + rand.Text())
		t.options = append(t.options, client.WithAuth("digest", credential), client.WithDefaultACL(acl.CreatorAll()))
		t.flags = append(t.flags, "--auth-file", t.writeFile("auth", credential))
	}
	for i := range ports {
		cfg.ID = i + 1
		cfg.Dir = filepath.Join(t.dir, strconv.Itoa(i+1))
		t.configs = append(t.configs, cfg)
		t.running = append(t.running, nil)
		t.startNode(i)
	}
	for _, node := range t.running {
		t.check(node.Ready(t.ctx))
	}
	t.await(func() bool {
		t.leader = t.running[0].Status().Leader - 1
		return t.leader >= 0
	})
	t.follower = (t.leader + 1) % len(ports)
	home := t.leader
	if t.onFollower {
		home = t.follower
	}
	t.flags = append(t.flags, "--server", t.addr(home))
	t.admin, err = t.running[t.leader].Connect(t.ctx, t.options...)
	t.check(err)
	t.user = t.connect(home)
}

func (t *trial) startNode(i int) {
	node, err := embed.Start(t.configs[i])
	t.check(err)
	t.running[i] = node
}

func (t *trial) stopNode(i int) error {
	node := t.running[i]
	if node == nil {
		return nil
	}
	t.running[i] = nil
	return node.Close()
}

func (t *trial) stop() error {
	if t.user != nil {
		_ = t.user.Close() // its node may have stopped already
	}
	// Stop the nodes together. Otherwise the leader would hand over, and the last node would wait for a quorum.
	return harness.Parallel(len(t.running), t.stopNode)
}

func (t *trial) addr(node int) string {
	if t.tls {
		return t.running[node].SecureClientAddr().String()
	}
	return t.running[node].ClientAddr().String()
}

// connect opens a session on a node: over the network in a trial of client.Dial, and otherwise in process.
func (t *trial) connect(node int, more ...client.Option) (c *client.Client) {
	var err error
	more = append(more, t.options...)
	if t.via == dial {
		c, err = client.Dial(t.ctx, t.addr(node), append(more, t.dialOptions...)...)
	} else {
		c, err = t.running[node].Connect(t.ctx, more...)
	}
	t.check(err)
	return c
}

// useTLS secures the peers with a secret, and the client port with a self-signed certificate.
func (t *trial) useTLS(cfg *embed.Config) {
	public, private, err := ed25519.GenerateKey(nil)
	t.check(err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.ParseIP(host)}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	t.check(err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)

	cfg.Transport = transport.TCP{Secret: rand.Text()}
	cfg.ClientPort.SecureAddr = host + ":0"
	cfg.ClientPort.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}
	t.dialOptions = append(t.dialOptions, client.WithTLS(&tls.Config{RootCAs: roots}))
	t.flags = append(t.flags, "--tls-ca", t.writeFile("ca.pem", certificate))
}

func (t *trial) writeFile(name string, data []byte) (path string) {
	path = filepath.Join(t.dir, name)
	t.check(os.WriteFile(path, data, 0o600))
	return path
}

// znodes returns the number of znodes on the leader.
func (t *trial) znodes() int { return t.running[t.leader].Status().Znodes }

// awaitApplied waits until every running node has applied what the leader has.
func (t *trial) awaitApplied() {
	applied := t.running[t.leader].Status().Applied
	for _, node := range t.running {
		t.await(func() bool { return node == nil || node.Status().Applied >= applied })
	}
}

// newestSnapshot returns the path of the leader's newest snapshot, or "" if it has none.
func (t *trial) newestSnapshot() string {
	names, err := filepath.Glob(filepath.Join(t.configs[t.leader].Dir, "snapshot-*"))
	t.check(err)
	if len(names) == 0 {
		return ""
	}
	return names[len(names)-1]
}
