package rig

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
)

// Table renders a Markdown table with aligned columns.
func Table(head []string, rows [][]string) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	for _, row := range append([][]string{head, slices.Repeat([]string{"---"}, len(head))}, rows...) {
		fmt.Fprintf(columns, "| %s\t|\n", strings.Join(row, "\t| "))
	}
	_ = columns.Flush() // a strings.Builder cannot fail
	return text.String()
}
