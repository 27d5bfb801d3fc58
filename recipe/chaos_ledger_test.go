package recipe_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/recipe"
)

const (
	// journal has a sequential node for each fenced write and each item done, named for it.
	journal   = "/journal"
	anyNumber = math.MaxInt
	noToken   = 0
)

type holder struct {
	ctx     context.Context
	process *process
	token   int64
	// places is how many may hold at once, counting this one.
	places int
}

// A ledger knows what the workers were told, and checks that against what happened.
type ledger struct {
	t      *testing.T
	seen   *census
	pauses bool

	mu      sync.Mutex
	holders map[string][]holder // all that have begun
	names   int
	// told has the error of each write that should show in the journal.
	told        map[string]error
	sums        []int64
	unknownAdds int
}

func newLedger(t *testing.T, seen *census, pauses bool) *ledger {
	return &ledger{t: t, seen: seen, pauses: pauses, holders: map[string][]holder{}, told: map[string]error{}}
}

// begin checks a holder in the instant in which it begins.
func (l *ledger) begin(resource string, h holder) {
	l.mu.Lock()
	defer l.mu.Unlock()
	live, places, overtaken := 0, h.places, false
	for _, earlier := range l.holders[resource] {
		if earlier.ctx.Err() == nil {
			live, places = live+1, min(places, earlier.places)
		}
		exclusive := min(h.places, earlier.places) == 1
		overtaken = overtaken || exclusive && h.token != noToken && earlier.token >= h.token
	}
	// Looking at h last proves that it was live when the others were.
	if h.ctx.Err() == nil {
		assert.True(l.t, l.pauses || live < places, "%s has %d live holders, and room for %d", resource, live+1, places)
		assert.False(l.t, overtaken, "the token %d of %s is not above all before it", h.token, resource)
	}
	l.holders[resource] = append(l.holders[resource], h)
	l.seen.holds.Add(1)
}

func (l *ledger) holdsAlone(p *process) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, holders := range l.holders {
		if h := holders[len(holders)-1]; h.process == p && h.places == 1 && h.token != noToken && h.ctx.Err() == nil {
			return true
		}
	}
	return false
}

func (l *ledger) newName(kind string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.names++
	return fmt.Sprint(kind, l.names)
}

func (l *ledger) expect(name string, err error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.told[name] = err
	return err
}

// record is a step that notes the names in the journal.
func record(data string, names ...string) client.Op {
	return client.CreateOp(journal+"/"+strings.Join(names, "+")+"+", []byte(data), client.Sequential)
}

func (l *ledger) fencedWrite(resource string, h holder, write func(client.Op) error) {
	l.mu.Lock()
	late := slices.ContainsFunc(l.holders[resource], func(other holder) bool { return other.token > h.token })
	l.mu.Unlock()
	name, unaware := l.newName("write"), h.ctx.Err() == nil
	err := l.expect(name, write(record(fmt.Sprint(resource, " ", h.token), name)))
	if !late {
		return
	}
	assert.Error(l.t, err, "a former holder of %s has written", resource)
	_ = l.expect(name, recipe.ErrNotHeld) // even if the outcome was unknown
	if l.seen.lateWrites.Add(1); unaware && errors.Is(err, recipe.ErrNotHeld) {
		l.seen.unawareWrites.Add(1)
	}
}

func (l *ledger) finish(ctx context.Context, item *recipe.Item) error {
	attempt := l.newName("done")
	return l.expect(attempt, item.Done(ctx, record("", attempt, string(item.Data))))
}

func (l *ledger) added(sum int64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		l.sums = append(l.sums, sum)
	} else if errors.Is(err, client.ErrOutcomeUnknown) {
		l.unknownAdds++
	}
}

// audit runs once the workers have stopped.
func (l *ledger) audit(c *client.Client) {
	ctx, cancel := context.WithTimeout(l.t.Context(), 10*time.Second)
	defer cancel()
	require.NoError(l.t, c.Sync(ctx))
	left := 0
	for _, node := range l.subtree(ctx, c, "/") {
		require.Zero(l.t, node.Stat.EphemeralOwner, "%s is an orphan", node.Path)
		if strings.HasPrefix(node.Path, "/queue/items/") {
			left++
		}
	}
	queue := recipe.NewQueue(c, "/queue")
	for range left {
		require.NoError(l.t, l.finish(ctx, got(queue.Take(ctx)).must(l.t)))
	}
	l.auditJournal(l.subtree(ctx, c, journal))

	count := got(recipe.NewCounter(c, "/counter").Get(ctx)).must(l.t)
	slices.Sort(l.sums)
	require.Equal(l.t, l.sums, slices.Compact(slices.Clone(l.sums)), "two adds had the same sum")
	require.GreaterOrEqual(l.t, int(count), len(l.sums))
	require.LessOrEqual(l.t, int(count), len(l.sums)+l.unknownAdds)
	require.NoError(l.t, c.Sync(ctx))
}

func (l *ledger) subtree(ctx context.Context, c *client.Client, path string) (nodes []client.Node) {
	for e, err := range c.Watch(ctx, path, client.Recursive) {
		require.NoError(l.t, err)
		nodes = e.Descendants
		break
	}
	return nodes
}

func (l *ledger) auditJournal(records []client.Node) {
	slices.SortFunc(records, func(a, b client.Node) int { return int(a.Stat.Czxid - b.Stat.Czxid) })
	times, highest := map[string]int{}, map[string]int64{}
	for _, r := range records {
		for name := range strings.SplitSeq(strings.TrimPrefix(r.Path, journal+"/"), "+") {
			times[name]++
		}
		if len(r.Data) == 0 {
			l.seen.items.Add(1)
			continue
		}
		var resource string
		var token int64
		got(fmt.Sscan(string(r.Data), &resource, &token)).must(l.t)
		require.Greater(l.t, token, highest[resource], "a holder of %s wrote after its successor", resource)
		highest[resource] = token
	}
	for name, err := range l.told {
		if errors.Is(err, client.ErrOutcomeUnknown) {
			l.seen.unknownOutcomes.Add(1)
		}
		requireAppliedOnce(l.t, name, err, times[name])
	}
}
