// Package par spreads a loop over the cores that other loops leave idle.
package par

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/agentsurface/agentsurface/internal/stack"
)

// Panic is a panic within a loop, with the stack on which it was raised.
type Panic struct {
	Value any
	Stack []byte
}

// Error includes the stack, which a program that dies of the panic would not show otherwise.
func (p *Panic) Error() string { return fmt.Sprintf("%v\n\n%s", p.Value, p.Stack) }

// Ranges calls work on consecutive ranges, of at most grain items each, that
// together cover [0, n). It stops early, with the context's error, once ctx is
// done. A panic on any goroutine is raised again on the caller's, perhaps as a [*Panic],
// where a supervisor can see it.
func Ranges(ctx context.Context, n, grain int, work func(from, to int)) error {
	if n <= grain {
		if n > 0 && ctx.Err() == nil {
			work(0, n)
		}
		return ctx.Err()
	}
	l := &loop{ctx: ctx, n: n, grain: grain, cores: Cores(), work: work}
	l.working.Store(1)
	l.run(false)
	if l.working.Add(-1) > 0 {
		helpers.Add(-1) // the caller's core is free until the last helper hands it its own
	}
	l.wg.Wait()
	if r := l.panicked.Load(); r != nil {
		panic(r)
	}
	return ctx.Err()
}

// loop is one call of Ranges.
type loop struct {
	ctx             context.Context
	n, grain, cores int
	work            func(from, to int)

	next     atomic.Int64
	working  atomic.Int64 // the caller and its helpers
	wg       sync.WaitGroup
	panicked atomic.Pointer[Panic]
}

// run takes ranges until none is left. Before each, it starts a helper if a core has come free. A helper
// stops early when other work needs its core.
func (l *loop) run(isHelper bool) {
	defer func() {
		if r := recover(); r != nil {
			inner, nested := r.(*Panic)
			if !nested {
				inner = &Panic{r, debug.Stack()}
			}
			l.panicked.CompareAndSwap(nil, inner)
			l.next.Store(int64(l.n))
		}
	}()
	for l.ctx.Err() == nil && (!isHelper || idle(l.cores) >= 0) {
		to := int(l.next.Add(int64(l.grain)))
		from := to - l.grain
		if from >= l.n {
			return
		}
		if to < l.n && takeCore(l.cores) {
			l.working.Add(1)
			l.wg.Go(l.help)
		}
		l.work(from, min(to, l.n))
	}
}

func (l *loop) help() {
	stack.Grow()
	l.run(true)
	if l.working.Add(-1) > 0 {
		helpers.Add(-1)
	}
}

// Each is [Ranges] for items that are each worth a trip to a shared counter.
func Each(ctx context.Context, n int, work func(i int)) error {
	return Ranges(ctx, n, 1, func(i, _ int) { work(i) })
}
