package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/internal/zk/zoocfg"
)

const targetHelp = `The new directory is created if it is missing. It may be a mount point, and may hold any files
but a node's data and ZooKeeper's.`

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE|- NEW_DIR",
		Short: "Make the data directory of a new ensemble from a backup",
		Long: `Make the data directory of a new ensemble from a backup. Restore on one host and start the
others with empty directories, or restore on all. Sessions and ephemerals are dropped.

` + targetHelp,
		Args: cobra.ExactArgs(2),
	}
	f := foundingFlags(cmd, "any")
	f.anyID = true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		size := int64(unknownTotal)
		if args[0] != standardStream {
			info, err := os.Stat(args[0])
			if err != nil {
				return err
			}
			size = cmp.Or(info.Size(), size)
		}
		return f.run("restoring", args, size, func(ctx context.Context) (embed.Restored, error) {
			// A signal must end the restore even while a pipe has stalled. The copy that
			// is left behind ends with the process.
			r, w := io.Pipe()
			context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
			go func() { w.CloseWithError(copyInput(cmd, w, args[0])) }()
			return embed.Restore(ctx, r, args[1], f.options)
		})
	}
	return cmd
}

func copyInput(cmd *cobra.Command, w io.Writer, name string) error {
	in := cmd.InOrStdin()
	if name != standardStream {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		in = file
	}
	_, err := io.Copy(w, in)
	return err
}

// A founding is what restore and rescue have in common.
type founding struct {
	options embed.RestoreOptions
	out     *output
	anyID   bool // without an id, any node may start on the directory
}

func foundingFlags(cmd *cobra.Command, defaultID string) *founding {
	f := &founding{out: outputFlags(cmd)}
	cmd.Flags().IntVar(&f.options.ID, "id", 0, "the only `id` that may start on it (default: the new directory's myid, or "+defaultID+")")
	cmd.Flags().Uint32Var(&f.options.EpochMargin, "epoch-margin", embed.DefaultEpochMargin,
		"raise the epoch by more `elections` than the old ensemble may have held since")
	return f
}

// defaultToMyID sets id from the file myid in dir, if there is one and --id was not given.
func defaultToMyID(cmd *cobra.Command, dir string, id *int) error {
	if cmd.Flags().Changed("id") {
		return nil
	}
	myID, err := zoocfg.MyID(dir)
	*id = cmp.Or(myID, *id)
	return err
}

// run shows the progress and the result of work, which makes args[1] from args[0].
func (f *founding) run(doing string, args []string, size int64, work func(context.Context) (embed.Restored, error)) error {
	if err := defaultToMyID(f.out.cmd, args[1], &f.options.ID); err != nil {
		return err
	}
	ctx, stop := untilInterrupted(f.out.cmd)
	defer stop()
	bar := byteProgress(f.out.cmd, doing, size)
	f.options.Progress = func(bytes int) { _ = bar.Add(bytes) } // a bar that fails harms nothing
	r, err := work(ctx)
	if _ = bar.Close(); err != nil {
		return fmt.Errorf("%s %q: %w", doing, args[0], err)
	}
	return f.out.print(struct {
		ID                int    `json:"id"`
		Last              hexID  `json:"lastZxid"`
		Epoch             uint32 `json:"epoch"`
		Znodes            int    `json:"znodes"`
		DroppedSessions   int    `json:"droppedSessions"`
		DroppedEphemerals int    `json:"droppedEphemerals"`
	}{r.ID, hexID(r.Last), r.Epoch, r.Znodes, r.DroppedSessions, r.DroppedEphemerals}, func(w io.Writer) {
		fmt.Fprintf(w, "znodes\t%d, as of zxid %v\n", r.Znodes, hexID(r.Last))
		fmt.Fprintf(w, "dropped sessions\t%d\ndropped ephemerals\t%d\nnew epoch\t%d\n", r.DroppedSessions, r.DroppedEphemerals, r.Epoch)
		node := fmt.Sprint("node ", r.ID)
		if f.anyID && f.options.ID == 0 {
			node = "any node"
		}
		fmt.Fprintf(w, "Start %s on %q. It serves once a majority of its voters are empty or restored from the same data.\n", node, args[1])
	})
}
