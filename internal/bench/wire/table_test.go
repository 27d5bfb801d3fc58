package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTableGivesALeadOnlyWhenBothServersRan(t *testing.T) {
	work := []workload{{name: "write", about: "setData"}}
	slow := []result{{rate: 2000, p50: 3 * time.Millisecond, p99: 40 * time.Millisecond}}
	fast := []result{{rate: 5000, p50: 250 * time.Microsecond, p99: time.Millisecond}}
	squeezed := func(theirs, ours []result) string {
		return strings.Join(strings.Fields(table(work, theirs, ours)), " ")
	}

	assert.Contains(t, squeezed(slow, fast), "| `write`: setData | 2,000 | 3.00, 40.00 ms | 5,000 | 0.25, 1.00 ms | 2.50x |")
	assert.Contains(t, squeezed(nil, fast), "| `write`: setData | - | - | 5,000 | 0.25, 1.00 ms | - |")
}
