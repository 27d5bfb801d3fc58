package recipe_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/recipe"
)

// A worker does one job on one session, again and again.
type worker struct {
	process   *process
	c, scribe *client.Client
	random    *rand.Rand
	ledger    *ledger
	queue     *recipe.Queue
	counter   *recipe.Counter
}

func newWorker(x *chaos, p *process) *worker {
	c := p.c
	return &worker{
		process: p, c: c, scribe: x.scribe, random: rand.New(rand.NewPCG(x.random.Uint64(), 0)), ledger: x.ledger,
		queue: recipe.NewQueue(c, "/queue"), counter: recipe.NewCounter(c, "/counter"),
	}
}

type job func(*worker, context.Context) error

func jobs() []job {
	return []job{(*worker).lead, (*worker).lock, (*worker).readOrWrite, (*worker).share, (*worker).produce, (*worker).consume}
}

// repeat cuts some turns short, often while a request is on its way.
func (w *worker) repeat(ctx context.Context, do job) {
	for ctx.Err() == nil && !w.c.State().Final() {
		patience := time.Minute
		if w.random.IntN(3) == 0 {
			patience = between(w.random, 0, 100*time.Millisecond)
		}
		turn, cancel := context.WithTimeout(ctx, patience)
		if err := do(w, turn); turn.Err() == nil && !w.c.State().Final() && !errors.Is(err, recipe.ErrLocked) {
			assert.NoError(w.ledger.t, err)
		}
		cancel()
		sleep(ctx, between(w.random, 0, 1500*time.Millisecond))
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

func (w *worker) lead(ctx context.Context) error {
	return recipe.Lead(ctx, w.c, "/election", nil, func(term context.Context, token recipe.Token) error {
		w.use(ctx, "/election", holder{term, w.process, token.Zxid, 1}, token)
		return nil
	})
}

func (w *worker) lock(ctx context.Context) error {
	if w.random.IntN(4) == 0 {
		return w.hold(ctx, recipe.TryLock, "/lock", 1)
	}
	return w.hold(ctx, recipe.Lock, "/lock", 1)
}

func (w *worker) readOrWrite(ctx context.Context) error {
	if w.random.IntN(2) == 0 {
		return w.hold(ctx, recipe.ReadLock, "/rw", anyNumber)
	}
	return w.hold(ctx, recipe.WriteLock, "/rw", 1)
}

func (w *worker) share(ctx context.Context) error { return w.hold(ctx, semaphore(2), "/semaphore", 2) }

func (w *worker) hold(ctx context.Context, acquire acquirer, path string, places int) error {
	hold, err := acquire(ctx, w.c, path)
	if err != nil {
		assert.NotErrorIs(w.ledger.t, err, client.ErrOutcomeUnknown)
		return err
	}
	w.use(ctx, path, holder{hold.Context(), w.process, hold.Zxid, places}, hold.Token)
	return hold.Release()
}

// use never looks at the holder's context, so it is the recipe that has to end that in time.
func (w *worker) use(ctx context.Context, path string, h holder, token recipe.Token) {
	w.ledger.begin(path, h)
	longest := 200 * time.Millisecond
	if w.random.IntN(3) == 0 {
		longest = 3 * chaosTimeout
	}
	sleep(ctx, between(w.random, 0, longest))
	if h.ctx.Err() != nil && ctx.Err() == nil {
		w.ledger.seen.lostHolds.Add(1)
	}
	if w.ledger.pauses && h.places == 1 {
		if thaw := w.process.thaw.Load(); thaw != nil {
			<-*thaw
		}
		via := []*client.Client{w.c, w.scribe, w.scribe}[w.random.IntN(3)]
		w.ledger.fencedWrite(path, h, func(record client.Op) error { return got(token.Write(w.ledger.t.Context(), via, record)).err })
	}
}

func (w *worker) produce(ctx context.Context) error {
	if w.random.IntN(3) == 0 {
		sum, err := w.counter.Add(ctx, 1)
		w.ledger.added(sum, err)
		return err
	}
	name := w.ledger.newName("item")
	return w.ledger.expect(name, w.queue.Put(ctx, []byte(name)))
}

func (w *worker) consume(ctx context.Context) error {
	item, err := w.queue.Take(ctx)
	if err != nil {
		return err
	}
	w.ledger.begin(string(item.Data), holder{item.Context(), w.process, noToken, 1})
	sleep(ctx, between(w.random, 0, 400*time.Millisecond))
	if w.random.IntN(5) == 0 {
		return item.Release()
	}
	return w.ledger.finish(ctx, item)
}
