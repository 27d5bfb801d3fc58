package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/zooid/zooid/embed"
)

func rescueCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rescue OLD_DIR NEW_DIR",
		Short: "Go on from one survivor after the quorum is lost for good",
		Long: `Make the data directory of a new ensemble from that of a stopped survivor,
which is only read. Writes that had not reached the survivor are lost, and sessions and
ephemerals are dropped. Make sure first that the old members stay down: a majority of
them would go on as a second ensemble.

` + targetHelp + ` It may be a subdirectory of OLD_DIR.`,
		Args: cobra.ExactArgs(2),
	}
	f := foundingFlags(cmd, "the survivor's")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return f.run("rescuing", args, unknownTotal, func(ctx context.Context) (embed.Restored, error) {
			return embed.Rescue(ctx, args[0], args[1], f.options)
		})
	}
	return cmd
}
