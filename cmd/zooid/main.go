// Zooid is a server that speaks ZooKeeper's protocol, and runs from its zoo.cfg.
// It is also a client, for zooid and Apache ZooKeeper alike.
package main

import (
	"cmp"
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
	root.AddCommand(importCommand())
	root.AddCommand(clientCommands()...)
	root.AddCommand(backupCommand(), restoreCommand(), rescueCommand(), inspectCommand())
	os.Exit(execute(root))
}

// execute returns the exit status.
func execute(root *cobra.Command) int {
	understood := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		understood = err == nil
		return err
	}
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if !understood {
		err = usageError("%w; see \"%s --help\"", err, cmd.CommandPath())
	}
	if message := err.Error(); message != "" {
		fmt.Fprintln(os.Stderr, "zooid:", printable(message, '\n', '\t'))
	}
	return exitStatus(err)
}
