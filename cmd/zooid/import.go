package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/zooid/zooid/internal/datadir/newdir"
	"github.com/zooid/zooid/internal/zk/zkimport"
)

func importCommand() *cobra.Command {
	var o zkimport.Options
	cmd := &cobra.Command{
		Use:   "import ZOOKEEPER_DATA_DIR NEW_DATA_DIR",
		Short: "Convert Apache ZooKeeper's data into a new ensemble's",
		Long: `Convert the snapshots and logs of a stopped ZooKeeper server, which are only read.

Persistent, container and TTL znodes keep their data, ACL, Stat and sequence counter.
Sessions and ephemerals are dropped. NEW_DATA_DIR becomes the directory that a new
ensemble starts from, with the voters that its node is configured with.

` + targetHelp,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
	}
	cmd.Flags().StringVar(&o.LogDir, "log-dir", "", "the `directory` that is ZooKeeper's dataLogDir, if it has one")
	cmd.Flags().IntVar(&o.ID, "id", 0, "the only `id` that may start on it (default: the new directory's myid, or 1)")
	cmd.Flags().Uint32Var(&o.EpochMargin, "epoch-margin", newdir.DefaultEpochMargin, "raise the epoch by this many `elections` above ZooKeeper's")
	out := outputFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := newdir.CheckMargin(o.EpochMargin); err != nil {
			return err
		}
		if err := defaultToMyID(cmd, args[1], &o.ID); err != nil {
			return err
		}
		o.ID = cmp.Or(o.ID, 1)
		ctx, stop := untilInterrupted(cmd)
		defer stop()
		bar := byteProgress(cmd, "importing", unknownTotal)
		o.DataDir, o.NewDir = args[0], args[1]
		o.Progress = func(done, total int64) {
			if bar.GetMax64() != total {
				bar.ChangeMax64(total)
			}
			_ = bar.Set64(done) // a bar that cannot be drawn stops nothing
		}
		report, err := zkimport.Import(ctx, o)
		_ = bar.Close()
		if err != nil {
			return err
		}
		for _, warning := range report.Warnings {
			fmt.Fprintln(cmd.ErrOrStderr(), "zooid: warning:", printable(warning))
		}
		return printImport(out, o, report)
	}
	return cmd
}

func printImport(out *output, o zkimport.Options, r *zkimport.Report) error {
	return out.print(struct {
		Snapshot          string   `json:"snapshot"`
		LastZxid          hexID    `json:"lastZxid"`
		DigestVerified    bool     `json:"digestVerified"`
		Znodes            int      `json:"znodes"`
		DroppedSessions   int      `json:"droppedSessions"`
		DroppedEphemerals int      `json:"droppedEphemerals"`
		ID                int      `json:"id"`
		Epoch             uint32   `json:"epoch"`
		Warnings          []string `json:"warnings,omitempty"`
	}{r.Snapshot, hexID(r.LastZxid), r.DigestVerified, r.Znodes, r.DroppedSessions, r.DroppedEphemerals, o.ID, r.Epoch, r.Warnings}, func(w io.Writer) {
		digest := "none recorded"
		if r.DigestVerified {
			digest = "verified"
		}
		fmt.Fprintf(w, "read\t%q and the logs up to zxid %v\n", r.Snapshot, hexID(r.LastZxid))
		fmt.Fprintf(w, "digest\t%s\n", digest)
		fmt.Fprintf(w, "kept\tznodes: %d\n", r.Znodes)
		fmt.Fprintf(w, "dropped\tsessions: %d, ephemerals: %d\n", r.DroppedSessions, r.DroppedEphemerals)
		fmt.Fprintf(w, "made\t%q, for node %d, at epoch %d\n", o.NewDir, o.ID, r.Epoch)
	})
}
