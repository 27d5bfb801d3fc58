// Package zoocfg makes a node's configuration out of ZooKeeper's zoo.cfg and myid.
package zoocfg

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/clientport"
)

// SecretVariable names the environment variable that may hold the peers' secret.
const SecretVariable = "ZOOID_SECRET"

// Settings is what a file says.
type Settings struct {
	Config embed.Config
	// Ignored lists the keys that have no effect. Their values may be secrets.
	Ignored []string
	// Notes tells of values that have been adjusted.
	Notes []string
}

// Load reads a zoo.cfg and the files that it names. secret is the value of
// [SecretVariable]. The error names every key that is at fault.
func Load(path, secret string) (Settings, error) {
	f := &file{values: map[string]string{}}
	if err := f.read(path); err != nil {
		return Settings{}, err
	}
	if dynamic := f.text("dynamicConfigFile"); dynamic != "" {
		if err := f.read(dynamic); err != nil {
			return Settings{}, fmt.Errorf("dynamicConfigFile: %w", err)
		}
	}
	var cfg embed.Config
	f.storage(&cfg)
	own := f.members(&cfg)
	f.clientPort(&cfg, own.ClientAddr)
	f.sessions(&cfg)
	f.authentication(&cfg)
	f.peerTransport(&cfg, secret)
	f.refuseMissingProtection()
	if err := f.err(); err != nil {
		return Settings{}, fmt.Errorf("%q: %w", path, err)
	}
	return Settings{Config: cfg, Ignored: f.keysUnder(""), Notes: f.notes}, nil
}

func (f *file) storage(cfg *embed.Config) {
	if cfg.Dir = f.text("dataDir"); cfg.Dir == "" {
		f.failf("dataDir is not set")
		return
	}
	cfg.SnapshotEvery = int(f.number("snapCount", 0, 1, math.MaxInt32))
	cfg.EnforceQuotas = f.flag("enforceQuota", false)
	// dataLogDir is left among the ignored keys.
	if err := RefuseZooKeeperData(cfg.Dir, f.values["dataLogDir"]); err != nil {
		f.faults = append(f.faults, err)
	}
}

// RefuseZooKeeperData returns an error if starting on dataDir would serve an empty tree
// in the place of ZooKeeper's. dataLogDir may be empty.
func RefuseZooKeeperData(dataDir, dataLogDir string) error {
	if _, err := os.Stat(filepath.Join(dataDir, "meta")); err == nil {
		return nil // it is zooid's by now
	}
	for _, dir := range slices.DeleteFunc([]string{dataDir, dataLogDir}, func(dir string) bool { return dir == "" }) {
		// The second is for a setting that names version-2 itself.
		for _, inner := range []string{filepath.Join(dir, "version-2"), dir} {
			entries, _ := os.ReadDir(inner) // one that is missing holds nothing
			if slices.ContainsFunc(entries, func(e os.DirEntry) bool {
				return strings.HasPrefix(e.Name(), "snapshot.") || strings.HasPrefix(e.Name(), "log.")
			}) {
				return fmt.Errorf("%q holds ZooKeeper's data, which zooid does not serve in place: convert it with `zooid import`, or name an empty dataDir", dir)
			}
		}
	}
	return nil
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

func (f *file) clientPort(cfg *embed.Config, inServerLine string) {
	p := &cfg.ClientPort
	cfg.ClientAddr, p.SecureAddr = f.agree(f.listenAddr("clientPort"), inServerLine), f.listenAddr("secureClientPort")
	if cfg.ClientAddr == "" && p.SecureAddr == "" {
		f.failf("no port for clients: set clientPort or secureClientPort, or end this server's line with ;PORT")
	}
	if p.SecureAddr != "" {
		p.TLS = f.clientTLS()
	}
	p.MaxConnsPerAddr = int(f.number("maxClientCnxns", 60, 0, math.MaxInt32))
	p.MaxConns = int(f.number("maxCnxns", 0, 0, math.MaxInt32))
	const mostRequestSize = 7 << 20
	size := f.number("jute.maxbuffer", 1<<20-1, 1<<10, math.MaxInt64)
	if p.MaxRequestSize = int(min(size, mostRequestSize)); size > mostRequestSize {
		f.notef("jute.maxbuffer has been lowered to %d, the most that a request may have; replies have no limit", mostRequestSize)
	}
	p.ReadOnlyMode, p.DisableTTL, p.Reconfig = f.flag("readonlymode.enabled", false), !f.flag("extendedTypesEnabled", false), f.flag("reconfigEnabled", false)
	for _, word := range f.list("4lw.commands.whitelist") {
		if word == "*" || clientport.IsWord(word) {
			p.FourLetterWords = append(p.FourLetterWords, word)
		} else {
			f.notef("4lw.commands.whitelist has %q, which is no four-letter word", word)
		}
	}
}
