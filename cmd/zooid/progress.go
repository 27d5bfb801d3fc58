package main

import (
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
)

// unknownTotal is the total for a progress bar that only counts up.
const unknownTotal = -1

// countProgress returns a progress bar on standard error, which is visible only on a terminal. Add advances
// the bar, and Close erases it.
func countProgress(
	cmd *cobra.Command, label string, total int64, opts ...progressbar.Option,
) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total, append(opts,
		progressbar.OptionSetWriter(cmd.ErrOrStderr()),
		progressbar.OptionSetVisibility(isTerminal(cmd.ErrOrStderr())),
		progressbar.OptionSetDescription(label),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0), // otherwise the library starts a goroutine to animate it
		progressbar.OptionClearOnFinish(),
	)...)
}

// byteProgress returns a bar that counts the bytes written to it.
func byteProgress(cmd *cobra.Command, label string, total int64) *progressbar.ProgressBar {
	return countProgress(cmd, label, total, progressbar.OptionShowBytes(true))
}

// spinner shows an animation on a terminal until Close, for work whose progress cannot be counted.
func spinner(cmd *cobra.Command, label string) *progressbar.ProgressBar {
	return progressbar.NewOptions64(unknownTotal,
		progressbar.OptionSetWriter(cmd.ErrOrStderr()),
		progressbar.OptionSetVisibility(isTerminal(cmd.ErrOrStderr())),
		progressbar.OptionSetDescription(label),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionClearOnFinish(),
	)
}
