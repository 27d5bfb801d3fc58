package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/bench/harness"
)

func TestTableGivesMediansAndTheLeadOverTheBestPeer(t *testing.T) {
	results, err := decode([]byte(`{"store":"a","workload":"write","value_bytes":1024,"in_flight":64,"unit":"ops/s","figure":1000}
{"store":"b","workload":"write","value_bytes":1024,"in_flight":64,"unit":"ops/s","figure":2000,"coarse":true}
{"store":"zooid","workload":"write","value_bytes":1024,"in_flight":64,"unit":"ops/s","figure":9000}
{"store":"zooid","workload":"write","value_bytes":1024,"in_flight":64,"unit":"ops/s","figure":10}
{"store":"zooid","workload":"write","value_bytes":1024,"in_flight":64,"unit":"ops/s","figure":5000}
{"store":"a","workload":"local","unit":"ops/s","figure":100}
{"store":"b","workload":"local","unit":"ops/s","figure":2000,"caveat":"a bare map"}
{"store":"zooid","workload":"local","unit":"ops/s","figure":1000}
{"store":"a","workload":"failover","unit":"ms","figure":1000}
{"store":"b","workload":"failover","unit":"ms","figure":2000}
{"store":"zooid","workload":"failover","unit":"ms","figure":100}
{"store":"a","workload":"heap","unit":"B/key","figure":300}
`))
	require.NoError(t, err)
	assert.Equal(t, `| Workload                               | Unit  | a     | b         | zooid | zooid's lead      |
| ---                                    | ---   | --:   | --:       | --:   | ---               |
| Blocking writes, 1,024 B, 64 at a time | ops/s | 1,000 | 2,000 [1] | 5,000 | 2.50x b           |
| Local reads                            | ops/s | 100   | 2,000 [2] | 1,000 | 0.50x b, 10.00x a |
| Leader killed to next write            | ms    | 1,000 | 2,000     | 100   | 10.00x a          |
| Memory per replica                     | B/key | 300   | -         | -     | -                 |

1. too few operations for a steady figure: use a longer -time
2. a bare map
`, table([]string{"a", "b", subject}, results))
}

func TestTurnsHoldOnlyTheChosenWorkloads(t *testing.T) {
	o := &harness.Options{Workloads: harness.Names{harness.Elect, harness.Write}, Sizes: harness.Counts{1, 2}}
	assert.Equal(t, [][]string{
		{"-workloads", "write", "-sizes", "1"},
		{"-workloads", "write", "-sizes", "2"},
		{"-workloads", "elect"},
	}, turns(o))
}
