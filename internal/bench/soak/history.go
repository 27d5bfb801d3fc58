package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/zooid/zooid/internal/bench/harness"
	"github.com/zooid/zooid/internal/bench/rig"
)

const diskMetric = "disk_bytes" // measured by rig.DiskUse, and not reported by the server

// A gauge is a metric that must not grow over the run.
type gauge struct {
	name, metric string
	unit         float64 // the divisor that converts the metric for display
	slack        float64 // the growth allowed on top of 10%, in display units
}

func gauges() []gauge {
	return []gauge{
		{"RSS, MB", "process_resident_memory_bytes", rig.MB, 10},
		// The collector's heap goal is twice the live heap after its last cycle.
		{"Live heap, MB", "go_memstats_next_gc_bytes", 2 * rig.MB, 2},
		{"Goroutines", "go_goroutines", 1, 10},
		{"Descriptors", "process_open_fds", 1, 5},
		{"Disk, MB", diskMetric, rig.MB, 68}, // disk use changes by whole log segments
		{"Znodes", "zooid_znodes", 1, 20},
		{"Sessions", "zooid_sessions", 1, 10},
		{"Watches", "zooid_watches", 1, 20},
	}
}

// A history holds the samples by period and server.
type history [periods][3][]rig.Figures

// record samples every server once a second, until the run ends.
func (h *history) record(ctx context.Context, s *soak) error {
	for period := range periods {
		for s.currentPeriod() == period {
			for i, server := range s.Servers {
				if sample, err := rig.Metrics(ctx, server); err == nil { // an error means that the server is down
					sample[diskMetric] = rig.DiskUse(server)
					h[period][i] = append(h[period][i], sample)
				}
			}
			if err := rig.Sleep(ctx, time.Second); err != nil {
				return err
			}
		}
		log.Printf("%d of %d: %s", period+1, periods, strings.Join(h.row(period), "; "))
	}
	return nil
}

// median returns a gauge's median over the periods in [from, to), or zero if there are no samples.
func (h *history) median(g gauge, server, from, to int) float64 {
	var figures []float64
	for _, period := range h[from:to] {
		for _, sample := range period[server] {
			figures = append(figures, sample[g.metric]/g.unit)
		}
	}
	if len(figures) == 0 {
		return 0
	}
	return harness.Median(figures)
}

// growth returns an error for each gauge that has grown or was not measured. It skips the first period as warm-up,
// and compares the next three with the last three.
func (h *history) growth() (err error) {
	for _, g := range gauges() {
		for server := range h[0] {
			early, late := h.median(g, server, 1, 4), h.median(g, server, periods-3, periods)
			if late > 1.1*early+g.slack {
				err = errors.Join(err, fmt.Errorf("server %d: %q grew from %.0f to %.0f", server+1, g.name, early, late))
			} else if late == 0 && g.metric != "zooid_watches" { // a server may have no watching client
				err = errors.Join(err, fmt.Errorf("server %d: %q was not measured", server+1, g.name))
			}
		}
	}
	return err
}

func (h *history) row(period int) (cells []string) {
	for _, g := range gauges() {
		var figures []string
		for server := range h[period] {
			figures = append(figures, fmt.Sprintf("%.0f", h.median(g, server, period, period+1)))
		}
		cells = append(cells, strings.Join(figures, " "))
	}
	return cells
}

func (h *history) table(period time.Duration) string {
	head := []string{"Until"}
	for _, g := range gauges() {
		head = append(head, g.name)
	}
	var rows [][]string
	for i := range h {
		rows = append(rows, append([]string{(time.Duration(i+1) * period).String()}, h.row(i)...))
	}
	return "Medians for servers 1, 2 and 3. Server 3 is never killed.\n\n" + rig.Table(head, rows)
}
