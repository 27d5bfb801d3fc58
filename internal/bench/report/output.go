// Package report holds zooid's targets, and turns results into a table, a chart or a file.
//
// In this package a peer is a store that zooid is compared with, and not another node of an ensemble.
package report

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/zooid/zooid/internal/bench/harness"
)

const (
	// Subject is the store that the others are compared with.
	Subject = "zooid"
	// ZooKeeper is the name of the one peer that cannot be embedded, and so is measured only as server processes.
	ZooKeeper = "zookeeper"
	// Wire is the prefix of the name of each workload that runs against server processes.
	Wire = "wire/"
)

// Output says where results go.
type Output struct {
	lines       bool
	save, chart string
}

// Flags defines the flags that choose the output.
func Flags(fs *flag.FlagSet) *Output {
	o := &Output{}
	fs.BoolVar(&o.lines, "json", false, "print every result as a line of JSON, in place of the table")
	fs.StringVar(&o.save, "save", "", "write every result to this JSON `file`")
	fs.StringVar(&o.chart, "chart", "", "draw zooid's leads in this SVG `file`")
	return o
}

// Write prints the results and writes the files. Without results, it leaves the files as they are.
func (o *Output) Write(results []harness.Result) (err error) {
	if len(results) == 0 {
		return nil
	}
	if o.lines {
		for _, r := range results {
			err = errors.Join(err, json.NewEncoder(os.Stdout).Encode(r))
		}
	} else {
		fmt.Print(Table(results))
	}
	if o.save != "" {
		err = errors.Join(err, save(o.save, results))
	}
	if o.chart != "" {
		err = errors.Join(err, os.WriteFile(o.chart, Chart(results), 0o644))
	}
	return err
}

func save(file string, results []harness.Result) error {
	text, err := json.MarshalIndent(results, "", "\t")
	if err != nil {
		return err
	}
	return os.WriteFile(file, append(text, '\n'), 0o644)
}

// Load reads saved results. If a case is in several files, the runs from all of them are kept.
func Load(files ...string) (all []harness.Result, err error) {
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		var results []harness.Result
		if err := json.Unmarshal(text, &results); err != nil {
			return nil, fmt.Errorf("reading %q: %w", file, err)
		}
		all = append(all, results...)
	}
	return all, nil
}
