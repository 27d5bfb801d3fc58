// Zooid is a server that speaks ZooKeeper's protocol, and runs from its zoo.cfg.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

func main() {
	root := &cobra.Command{
		Use:           "zooid",
		Short:         "A coordination server that speaks ZooKeeper's protocol",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(serveCommand())
	if err := root.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "zooid:", err)
		os.Exit(1)
	}
}
