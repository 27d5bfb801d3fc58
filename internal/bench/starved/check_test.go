package main

import (
	"testing"
	"time"
)

func TestVerdictNeedsALostLeaseAndNoOverlap(t *testing.T) {
	successorAt := time.Now()
	for name, test := range map[string]struct {
		margin     time.Duration
		lost, pass bool
	}{
		"stopped first": {time.Second, true, true},
		"overlapped":    {-time.Millisecond, true, false},
		"never lost":    {time.Second, false, false},
	} {
		var h history
		h.add(report{Token: 1, Acquired: successorAt.Add(-time.Hour)})
		h.add(report{Token: 3, Acquired: successorAt.Add(time.Hour)})
		h.add(report{Token: 2, Acquired: successorAt})
		h.add(report{Token: 1, Scenario: &scenarios[0], LastLive: successorAt.Add(-test.margin), Lost: test.lost})
		if err := h.verdict(); (err == nil) != test.pass {
			t.Errorf("%s: the verdict is %v", name, err)
		}
	}
}
