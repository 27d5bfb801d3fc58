package replica

import "fmt"

// The check worker looks for faults that no write would reveal: a directory that has been removed, and bit rot in
// the files. Finding rot early lets it be repaired while a peer still has a good copy.

const (
	// ticksPerCheck makes the check worker run twice a second.
	ticksPerCheck = 10
	// scrubStep is the number of bytes that each check reads, so a scrub reads 1 MiB per second.
	scrubStep = 512 << 10
	// DefaultScrubPause is the usual value of Config.ScrubPause: five minutes, in ticks.
	DefaultScrubPause = 6000
)

// checks holds the timers of the check worker, in ticks.
type checks struct {
	sinceCheck int // the time since the last check began
	untilScrub int // the time until the next scrub starts, or 0 while a scrub is in progress
}

func (c *checks) tick() {
	c.sinceCheck++
	c.untilScrub = max(c.untilScrub-1, 0)
}

func (c *checks) due() bool { return c.sinceCheck >= ticksPerCheck }

// checkTask checks that the directory still exists, measures the disk, and performs one step of the scrub if one is in
// progress. A check that comes early, because the disk is filling quickly, does not scrub.
func (r *Replica) checkTask() func() Finish {
	r.space.measureDue = false
	scrub := r.checks.due() && r.checks.untilScrub == 0
	if r.checks.due() {
		r.checks.sinceCheck = 0
	}
	return func() Finish {
		if err := r.log.CheckPresent(); err != nil {
			return failed(fmt.Errorf("checking the directory: %w", err))
		}
		reportSpace := r.measure()
		if !scrub {
			return func() error {
				reportSpace()
				return nil
			}
		}
		finished, err := r.log.Scrub(scrubStep)
		if err != nil {
			r.cfg.Logger.Warn("cannot read the files in search of damage", "error", err)
		}
		return func() error {
			if finished || err != nil {
				r.checks.untilScrub = r.cfg.ScrubPause
			}
			reportSpace()
			r.reportDamage()
			return nil
		}
	}
}

// reportDamage tells the core what the log currently cannot read. It must be called after every operation that may
// have found or removed damage. The caller holds mu.
func (r *Replica) reportDamage() { r.core.SetDamage(r.log.Damage()) }
