package main

import (
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
)

// unknownTotal makes a bar count without an end.
const unknownTotal = -1

// countProgress returns a bar on standard error, which shows only on a terminal. Add
// counts, and Close wipes it.
func countProgress(cmd *cobra.Command, label string, total int64, opts ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total, append(opts,
		progressbar.OptionSetWriter(cmd.ErrOrStderr()),
		progressbar.OptionSetVisibility(isTerminal(cmd.ErrOrStderr())),
		progressbar.OptionSetDescription(label),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0), // or a goroutine would turn it
		progressbar.OptionClearOnFinish(),
	)...)
}

// byteProgress returns a bar that counts the bytes written to it.
func byteProgress(cmd *cobra.Command, label string, total int64) *progressbar.ProgressBar {
	return countProgress(cmd, label, total, progressbar.OptionShowBytes(true))
}

// spinner shows on a terminal that work which cannot be counted goes on, until Close.
func spinner(cmd *cobra.Command, label string) *progressbar.ProgressBar {
	return progressbar.NewOptions64(unknownTotal,
		progressbar.OptionSetWriter(cmd.ErrOrStderr()),
		progressbar.OptionSetVisibility(isTerminal(cmd.ErrOrStderr())),
		progressbar.OptionSetDescription(label),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionClearOnFinish(),
	)
}
