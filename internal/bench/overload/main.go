// Command overload subjects three zooid servers to one kind of overload after another. It reports their memory
// use, and the latencies that a healthy client saw meanwhile. From the root of the repository:
//
//	go run -C internal/bench ./overload
//
// ../README.md describes the method, and -h lists the flags.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/zooid/zooid/internal/bench/harness"
	"github.com/zooid/zooid/internal/bench/rig"
	"github.com/zooid/zooid/internal/compat/ensemble"
)

type options struct {
	only, settings   harness.Names
	onFollower       bool
	maxMB, maxDiskMB float64
	span, maxTime    time.Duration
}

func main() {
	log.SetFlags(0)
	var o options
	var known harness.Names
	for _, s := range scenarios() {
		known = append(known, s.name)
	}
	o.only = known
	flag.Var(&o.only, "only", "`list` of scenarios")
	flag.Var(&o.settings, "set", "`list` of further lines for zoo.cfg, each key=value")
	flag.BoolVar(&o.onFollower, "follower", false, "connect to a follower instead of the leader")
	flag.Float64Var(&o.maxMB, "memory", 1500, "cap on each server's resident memory, in `MB`")
	flag.Float64Var(&o.maxDiskMB, "disk", 2000, "cap on each server's disk use, in `MB`")
	flag.DurationVar(&o.maxTime, "time", 2*time.Minute, "cap on each scenario's time")
	flag.DurationVar(&o.span, "flood", 10*time.Second, "length of a flood of writes")
	dir := flag.String("dir", "", rig.DirUsage)
	slowCfg := flag.String(slowDiskFlag, "", "internal: run a server with this `zoo.cfg` on a slow disk")
	hostCfg := flag.String(hostFlag, "", "internal: run a server with this `zoo.cfg` and a client in its process")
	flag.Parse()

	var err error
	unknown := slices.IndexFunc(o.only, func(name string) bool { return !slices.Contains(known, name) })
	switch {
	case runtime.GOOS != "linux":
		err = rig.ErrNotLinux
	case flag.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q: -h lists the flags", flag.Arg(0))
	case unknown >= 0:
		err = fmt.Errorf("unknown scenario %q: choose from %v", o.only[unknown], known)
	case *slowCfg != "":
		err = serveOnSlowDisk(*slowCfg)
	case *hostCfg != "":
		err = serveAsHost(context.Background(), *hostCfg)
	default:
		err = rig.Run(*dir, o.run)
	}
	if err != nil {
		log.Fatal("overload: ", err)
	}
}

func (o *options) run(ctx context.Context, zooid ensemble.Command, work string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var rows [][]string
	var failed []string
	for _, s := range scenarios() {
		if !slices.Contains(o.only, s.name) {
			continue
		}
		t := &trial{options: o, scenario: s}
		server := zooid
		if s.hosted {
			server = ensemble.Command{self, "-" + hostFlag}
		}
		err := t.run(ctx, server, work)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		rows = append(rows, t.row())
		log.Print(strings.Join(t.row(), " | "))
		if err != nil {
			log.Printf("%s FAILED: %v", s.name, err)
			failed = append(failed, s.name)
		}
	}
	head := []string{
		"Scenario", "Peak RSS, MB", "Peak disk, MB", "Read, ms", "Write, ms", "Suspended", "Elections", "Outcome",
	}
	fmt.Print(rig.Table(head, rows))
	fmt.Println("\nRSS: of the clients' server, and the greater of the other two. " +
		"Read and write: the healthy client's median and worst.")
	if len(failed) > 0 {
		return errors.New("failed: " + strings.Join(failed, ", "))
	}
	return nil
}
