// Command wide times each feature of zooid at two sizes and through each interface, to
// show which features are slow, and which have a cost that grows faster than their size.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"slices"
	"strconv"
	"strings"

	"github.com/zooid/zooid/internal/bench/harness"
	"github.com/zooid/zooid/internal/bench/rig"
	"github.com/zooid/zooid/internal/compat/ensemble"
)

// settings are what all trials share.
type settings struct {
	scale   float64
	program string // the zooid command
	work    string // the parent of each trial's directory
}

func (s settings) scaled(n int) int { return max(1, int(float64(n)*s.scale)) }

func main() {
	all := features()
	var names []string
	for _, f := range all {
		names = append(names, f.name)
	}
	only := listFlag("only", "the features", slices.Compact(names))
	via := listFlag("via", "the interfaces", []string{inProcess, dial, command})
	scale := flag.Float64("scale", 1, "multiply all sizes by this, from 0.001 to 1")
	dir := flag.String("dir", "", rig.DirUsage)
	profile := flag.String("cpuprofile", "", "write a CPU profile of the nodes and their clients to this `file`")
	flag.Parse()
	if !(*scale >= 0.001 && *scale <= 1) {
		log.Fatalf("-scale %v is not from 0.001 to 1", *scale)
	}
	chosen := slices.DeleteFunc(all, func(f feature) bool { return !slices.Contains(*only, f.name) })
	err := rig.Run(*dir, func(ctx context.Context, zooid ensemble.Command, work string) error {
		return harness.Profiled(*profile, func() error {
			rows, err := settings{*scale, zooid[0], work}.measure(ctx, chosen, *via)
			head := []string{"Feature", "Via", "Figure", "Unit", "Small size", "Cost", "Large size", "Cost", "Ratio"}
			fmt.Print(rig.Table(head, rows))
			return err
		})
	})
	if err != nil {
		log.Fatal(err)
	}
}

// listFlag defines a flag that selects some of the known words. By default it selects all of them.
func listFlag(name, what string, known []string) *[]string {
	picked, choices := known, strings.Join(known, ",")
	flag.Func(name, what+", as a `list` out of "+choices, func(list string) error {
		picked = strings.Split(list, ",")
		for _, word := range picked {
			if !slices.Contains(known, word) {
				return fmt.Errorf("%q is not one of %s", word, choices)
			}
		}
		return nil
	})
	return &picked
}

// measure returns the table's rows. A feature that fails gets a row without figures, and does not stop the others.
func (s settings) measure(
	ctx context.Context, chosen []feature, interfaces []string,
) (rows [][]string, failures error) {
	for _, f := range chosen {
		for _, via := range f.via {
			if !slices.Contains(interfaces, via) || ctx.Err() != nil {
				continue
			}
			log.Println(f.name, via)
			more, err := s.compare(ctx, f, via)
			if err != nil {
				more = [][]string{{f.name, via, "failed", "", "", "", "", "", ""}}
				failures = errors.Join(failures, fmt.Errorf("%s via %s: %w", f.name, via, err))
			}
			rows = append(rows, more...)
		}
	}
	return rows, errors.Join(failures, ctx.Err())
}

// compare measures a feature at both its sizes, and returns a row for each figure.
func (s settings) compare(ctx context.Context, f feature, via string) (rows [][]string, err error) {
	sizes := [2]int{s.scaled(f.small), s.scaled(f.large)}
	var figures [2][]figure
	for i, size := range sizes {
		if figures[i], err = s.try(ctx, f, via, size); err != nil {
			return nil, fmt.Errorf("at %d %s: %w", size, f.counts, err)
		}
	}
	for i, small := range figures[0] {
		large := figures[1][i]
		rows = append(rows, []string{
			f.name, via, small.name, small.unit,
			fmt.Sprint(sizes[0], " ", f.counts), rounded(small.cost),
			fmt.Sprint(sizes[1], " ", f.counts), rounded(large.cost),
			fmt.Sprintf("%.2f", large.cost/small.cost),
		})
	}
	return rows, nil
}

// rounded formats x with three significant digits and no exponent.
func rounded(x float64) string {
	x, _ = strconv.ParseFloat(fmt.Sprintf("%.3g", x), 64) // cannot fail on fmt's output
	return strconv.FormatFloat(x, 'f', -1, 64)
}
