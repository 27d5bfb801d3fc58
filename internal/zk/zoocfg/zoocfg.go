// Package zoocfg makes a node's configuration out of ZooKeeper's zoo.cfg and myid.
//
// A bad value, or a key that asks for protection that zooid lacks, is an error that
// names the key. No error or note repeats a password. The package opens no port,
// resolves no name and writes no file.
package zoocfg

import (
	"fmt"
	"math"
	"time"

	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/server/clientport"
)

// SecretVariable names the environment variable that may hold the peers' secret.
const SecretVariable = "ZOOID_SECRET"

// HTTPAddrKey is the key of [Settings].HTTPAddr.
const HTTPAddrKey = "zooid.httpAddress"

// Settings is what a file says.
type Settings struct {
	Config embed.Config
	// HTTPAddr is where to serve probes, status and metrics. Empty means nowhere.
	HTTPAddr string
	// Ignored lists the keys that have no effect. Their values may be secrets.
	Ignored []string
	// Notes tells of values that were adjusted or look like mistakes.
	Notes []string
}

// Load reads a zoo.cfg and the files that it names. secret is the value of
// [SecretVariable]. An error names every key that is at fault, and comes with Notes.
func Load(path, secret string) (Settings, error) {
	values, err := readProperties(path)
	if err != nil {
		return Settings{}, err
	}
	f := &file{values: values}
	var cfg embed.Config
	f.storage(&cfg)
	own, known := f.members(&cfg)
	f.clientAddrs(&cfg, own.ClientAddr, known)
	f.clientPort(&cfg.ClientPort)
	httpAddr := f.httpAddr()
	f.sessions(&cfg)
	f.limits(&cfg)
	f.authentication(&cfg)
	f.peerTransport(&cfg, secret)
	f.refuseMissingProtection()
	if err := f.err(); err != nil {
		return Settings{Notes: f.notes}, fmt.Errorf("%q: %w", path, err)
	}
	return Settings{Config: cfg, HTTPAddr: httpAddr, Ignored: f.untaken(), Notes: f.notes}, nil
}

func (f *file) sessions(cfg *embed.Config) {
	const least = 400 // milliseconds
	tick := f.number("tickTime", 3000, 1, math.MaxInt32/20)
	timeout := func(key string, ticks int64) time.Duration {
		millis := f.number(key, -1, -1, math.MaxInt32)
		if millis == -1 {
			millis = ticks * tick
		}
		if millis < least {
			f.notef("%s comes to %d ms, and has been raised to %d", key, millis, least)
		}
		return time.Duration(max(millis, least)) * time.Millisecond
	}
	cfg.MinSessionTimeout, cfg.MaxSessionTimeout = timeout("minSessionTimeout", 2), timeout("maxSessionTimeout", 20)
	if cfg.MinSessionTimeout > cfg.MaxSessionTimeout {
		f.failf("minSessionTimeout (%v) is above maxSessionTimeout (%v)", cfg.MinSessionTimeout, cfg.MaxSessionTimeout)
	}
}

func (f *file) limits(cfg *embed.Config) {
	count := func(key string) int { return int(f.number(key, 0, 1, math.MaxInt32)) }
	cfg.MaxSessions, cfg.MaxWatches, cfg.MaxSessionWatches = count("zooid.maxSessions"), count("zooid.maxWatches"), count("zooid.maxSessionWatches")
	cfg.ClientPort.MaxUnreadBytes = f.number("zooid.maxUnreadBytes", 0, 1, math.MaxInt64)
}

func (f *file) clientPort(p *embed.ClientPort) {
	p.MaxConnsPerAddr = int(f.number("maxClientCnxns", 60, 0, math.MaxInt32))
	p.MaxConns = int(f.number("maxCnxns", 0, 0, math.MaxInt32))
	const mostRequestSize = 7 << 20
	size := f.number("jute.maxbuffer", 1<<20-1, 1<<10, math.MaxInt64)
	if p.MaxRequestSize = int(min(size, mostRequestSize)); size > mostRequestSize {
		f.notef("jute.maxbuffer has been lowered to %d, the most that a request may have; replies have no limit", mostRequestSize)
	}
	p.ReadOnlyMode = f.flag("readonlymode.enabled", false)
	p.DisableTTL = !f.flag("extendedTypesEnabled", false)
	for _, word := range f.list("4lw.commands.whitelist") {
		if word == "*" || clientport.IsWord(word) {
			p.FourLetterWords = append(p.FourLetterWords, word)
		} else {
			f.notef("4lw.commands.whitelist has %q, which is no four-letter word", word)
		}
	}
}
