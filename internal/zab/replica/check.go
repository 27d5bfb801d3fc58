package replica

import "fmt"

// The check lane looks for trouble that no write would reveal: a directory that has been
// removed, and files that have rotted while a repair is still possible.

const (
	ticksPerCheck = 10
	// scrubStep makes the reading of all files take a second for each MiB.
	scrubStep = 512 << 10
	// DefaultScrubPause is five minutes.
	DefaultScrubPause = 6000
)

// checks counts ticks.
type checks struct {
	sinceCheck int
	untilScrub int
}

func (c *checks) tick() {
	c.sinceCheck++
	c.untilScrub = max(c.untilScrub-1, 0)
}

func (c *checks) due() bool { return c.sinceCheck >= ticksPerCheck }

func (r *Replica) checkTask() func() Finish {
	r.checks.sinceCheck = 0
	scrub := r.checks.untilScrub == 0
	return func() Finish {
		if err := r.log.CheckPresent(); err != nil {
			return failed(fmt.Errorf("checking the directory: %w", err))
		}
		if !scrub {
			return nothingToReport
		}
		finished, err := r.log.Scrub(scrubStep)
		if err != nil {
			r.cfg.Logger.Warn("cannot read the files in search of damage", "error", err)
		}
		return func() error {
			if finished || err != nil {
				r.checks.untilScrub = r.cfg.ScrubPause
			}
			r.reportDamage()
			return nil
		}
	}
}

// reportDamage must follow whatever may have found damage, or removed some. The caller holds mu.
func (r *Replica) reportDamage() { r.core.SetDamage(r.log.Damage()) }
