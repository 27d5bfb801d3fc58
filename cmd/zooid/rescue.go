package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/zooid/zooid/embed"
)

func rescueCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rescue OLD_DIR NEW_DIR",
		Short: "Start a new ensemble from one surviving node after the quorum is permanently lost",
		Long: `Create the data directory of a new ensemble from that of a stopped surviving node. OLD_DIR
is only read. Writes that had not reached that node are lost, and sessions and ephemerals
are dropped. First make sure that the old members stay down: a majority of them would keep
running as a second ensemble.

` + targetHelp + ` It may be a subdirectory of OLD_DIR.`,
		Args: cobra.ExactArgs(2),
	}
	f := restoreFlags(cmd, "the surviving node's id")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return f.run("rescuing", args, unknownTotal, func(ctx context.Context) (embed.Restored, error) {
			return embed.Rescue(ctx, args[0], args[1], f.options)
		})
	}
	return cmd
}
