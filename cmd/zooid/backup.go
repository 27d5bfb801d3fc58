package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/zooid/zooid/internal/datadir/backup"
	"github.com/zooid/zooid/txnlog"
)

// standardStream is the file name for standard input or output.
const standardStream = "-"

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup [FILE|-]",
		Short: "Save the whole tree of a running ensemble",
		Long: `Save the whole tree of a running ensemble, exactly as it was at one zxid, to FILE or
to standard output. This requires the super identity. FILE is replaced only once the
backup is complete, and only its owner can read it. A chroot in --server has no effect.`,
		Args: cobra.MaximumNArgs(1),
	}
	server := connectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := untilInterrupted(cmd)
		defer stop()
		download := func(w io.Writer) error {
			bar := byteProgress(cmd, "backing up", unknownTotal)
			defer bar.Close()
			return server.download(ctx, io.MultiWriter(w, bar))
		}
		switch {
		case len(args) > 0 && args[0] != standardStream:
			return writeAtomically(args[0], download)
		case isTerminal(cmd.OutOrStdout()):
			return usageError("a backup cannot be written to a terminal: give a file name, or redirect the output")
		}
		return download(cmd.OutOrStdout())
	}
	return cmd
}

// download writes to w a backup from the first server that lets the download begin. It tries no other server
// after that, because w may already hold part of a backup.
func (c *connection) download(ctx context.Context, w io.Writer) error {
	if _, err := c.options(); err != nil { // only to validate the flags
		return err
	}
	addrs, err := c.addrs()
	if err != nil {
		return err
	}
	credentials, err := c.credentials()
	if err != nil {
		return err
	}
	var failures []error
	for _, addr := range addrs {
		began, err := c.downloadFrom(ctx, addr, credentials, w)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, backup.ErrConnection):
			err = withStatus(exitUnreachable, err)
		}
		err = fmt.Errorf("backup from %q: %w", addr, err)
		if began {
			return err
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// downloadFrom writes to w a backup from one server. The result began reports whether the server accepted the
// request, in which case w may hold part of a backup even after an error.
func (c *connection) downloadFrom(
	ctx context.Context, addr string, credentials []string, w io.Writer,
) (began bool, err error) {
	conn, err := c.dialRaw(ctx, addr)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	download, err := backup.Begin(conn, credentials, c.timeout)
	if err != nil {
		return false, err
	}
	return true, download.Copy(w)
}

// writeAtomically durably replaces the file at path with the output of the function write. If writing fails, the file
// is unchanged. Only its owner can read the new file.
func writeAtomically(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%q is not a regular file: give the name of one, or redirect the output", path)
	}
	dir := filepath.Dir(path)
	file, err := os.CreateTemp(dir, "."+filepath.Base(path)+".incomplete-")
	if err != nil {
		return fmt.Errorf("cannot write %q: %w", path, err)
	}
	defer func() { _ = os.Remove(file.Name()) }() // does nothing after a successful rename
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return txnlog.OS().SyncDir(dir)
}
