package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/zooid/zooid/internal/bench/harness"
)

// row is one case, with each store's runs of it.
type row struct {
	harness.Case
	unit harness.Unit
	runs map[string][]harness.Result
}

// table renders the results as Markdown: a row for each case, a column for each
// store, and the subject's lead over the best of the others.
func table(stores []string, results []harness.Result) string {
	if len(results) == 0 {
		return ""
	}
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	line := func(cells []string) { fmt.Fprintf(columns, "| %s\t|\n", strings.Join(cells, "\t| ")) }
	line(slices.Concat([]string{"Workload", "Unit"}, stores, []string{subject + "'s lead"}))
	line(slices.Concat([]string{"---", "---"}, slices.Repeat([]string{"--:"}, len(stores)), []string{"---"}))
	var notes footnotes
	for _, r := range rows(results) {
		cells := []string{r.label(), string(r.unit)}
		for _, store := range stores {
			cells = append(cells, r.cell(store, &notes))
		}
		line(append(cells, r.comparison(stores)))
	}
	_ = columns.Flush() // a strings.Builder cannot fail

	if len(notes) > 0 {
		text.WriteString("\n")
	}
	for i, note := range notes {
		fmt.Fprintf(&text, "%d. %s\n", i+1, note)
	}
	return text.String()
}

// rows groups results by case, in order of first appearance.
func rows(results []harness.Result) (all []row) {
	for _, result := range results {
		i := slices.IndexFunc(all, func(r row) bool { return r.Case == result.Case })
		if i < 0 {
			i, all = len(all), append(all, row{result.Case, result.Unit, map[string][]harness.Result{}})
		}
		all[i].runs[result.Store] = append(all[i].runs[result.Store], result)
	}
	return all
}

func (r row) label() string {
	label := map[string]string{
		harness.Write:     "Blocking writes",
		harness.Pipelined: "Pipelined writes",
		harness.Linear:    "Linearizable reads",
		harness.Local:     "Local reads",
		harness.Lock:      "Lock hand-offs",
		harness.ColdStart: "Cold start to first write",
		harness.Failover:  "Leader killed to next write",
		harness.Heap:      "Memory per replica",
	}[r.Workload]
	if r.ValueBytes > 0 {
		label += ", " + harness.Grouped(float64(r.ValueBytes)) + " B"
	}
	if r.InFlight > 0 {
		label += ", " + harness.Grouped(float64(r.InFlight)) + " at a time"
	}
	return label
}

// figure is the median of a store's runs, or zero if it has none.
func (r row) figure(store string) float64 {
	var figures []float64
	for _, run := range r.runs[store] {
		figures = append(figures, run.Figure)
	}
	if figures == nil {
		return 0
	}
	return harness.Median(figures)
}

func (r row) cell(store string, notes *footnotes) string {
	runs := r.runs[store]
	if runs == nil {
		return "-"
	}
	cell := harness.Grouped(r.figure(store))
	if runs[0].Caveat != "" {
		cell += notes.mark(runs[0].Caveat)
	}
	if slices.ContainsFunc(runs, func(run harness.Result) bool { return run.Coarse }) {
		cell += notes.mark("too few operations for a steady figure: use a longer -time")
	}
	if slices.ContainsFunc(runs, func(run harness.Result) bool { return run.Retries > 0 }) {
		cell += notes.mark("some writes failed and were repeated, as in an election")
	}
	return cell
}

// comparison gives the lead over the best peer. If that one did less than was
// asked, the leads over the next best follow, down to one that did all of it.
func (r row) comparison(stores []string) string {
	peers := slices.DeleteFunc(slices.Clone(stores), func(s string) bool { return s == subject || r.figure(s) <= 0 })
	if len(peers) == 0 || r.figure(subject) <= 0 {
		return "-"
	}
	slices.SortStableFunc(peers, func(a, b string) int { return cmp.Compare(r.lead(a), r.lead(b)) })
	var leads []string
	for _, peer := range peers {
		leads = append(leads, fmt.Sprintf("%.2fx %s", r.lead(peer), peer))
		if r.runs[peer][0].Caveat == "" {
			break
		}
	}
	return strings.Join(leads, ", ")
}

// lead is above 1 if the subject does better than the peer, whatever the unit.
func (r row) lead(peer string) float64 {
	if r.unit == harness.OpsPerSecond {
		return r.figure(subject) / r.figure(peer)
	}
	return r.figure(peer) / r.figure(subject)
}

type footnotes []string

func (f *footnotes) mark(note string) string {
	if !slices.Contains(*f, note) {
		*f = append(*f, note)
	}
	return fmt.Sprintf(" [%d]", slices.Index(*f, note)+1)
}
