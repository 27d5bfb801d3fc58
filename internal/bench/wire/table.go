package main

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// table renders Markdown. A server's results are in the order of the workloads, or nil if it did not run.
func table(workloads []workload, theirs, ours []result) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	fmt.Fprint(columns, "| Workload\t| ZooKeeper, per second\t| p50, p99\t| zooid, per second\t| p50, p99\t| zooid's lead\t|\n")
	fmt.Fprint(columns, "| ---\t| --:\t| ---\t| --:\t| ---\t| --:\t|\n")
	for i, w := range workloads {
		fmt.Fprintf(columns, "| `%s`: %s\t", w.name, w.about)
		for _, results := range [][]result{theirs, ours} {
			if results == nil {
				fmt.Fprint(columns, "| -\t| -\t")
			} else {
				fmt.Fprintf(columns, "| %s\t| %s\t", results[i].perSecond(), results[i].latency())
			}
		}
		if theirs == nil || ours == nil {
			fmt.Fprint(columns, "| -\t|\n")
		} else {
			fmt.Fprintf(columns, "| %.2fx\t|\n", ours[i].rate/theirs[i].rate)
		}
	}
	_ = columns.Flush() // a strings.Builder cannot fail
	return text.String()
}
