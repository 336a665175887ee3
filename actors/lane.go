package actors

// A lane is a queue and the worker actors that empty it: one for ordinary actions, many for concurrent ones, none
// when the application drains it from its main loop. The queue outlives a worker's restart.

import (
	"context"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/fault"
)

type lane struct {
	rt     *Runtime
	parent *supervisor
	place  place
	point  fault.Point
	props  *actor.Props
	ready  chan struct{} // signals a main loop that waits

	mu      sync.Mutex
	queue   list
	most    int
	workers int
	resting []*actor.PID
	closed  bool
}

// work tells a resting worker that the queue is not empty.
type work struct{}

func newLane(rt *Runtime, parent *supervisor, where place, point fault.Point, most int) *lane {
	l := &lane{rt: rt, parent: parent, place: where, point: point, most: most, queue: list{kind: inLane}, ready: make(chan struct{}, 1)}
	l.props = actor.PropsFromFunc(l.receive)
	return l
}

func (l *lane) push(r *request) {
	l.mu.Lock()
	if l.closed {
		l.mu.Unlock()
		r.abort(errClosing())
		return
	}
	r.queue.Store(l)
	l.queue.push(r)
	var worker *actor.PID
	spawn := false
	if n := len(l.resting); n > 0 {
		worker, l.resting = l.resting[n-1], l.resting[:n-1]
	} else if spawn = l.workers < l.most; spawn {
		l.workers++
	}
	l.mu.Unlock()
	switch {
	case worker != nil:
		l.rt.system.Root.Send(worker, work{})
	case spawn:
		l.parent.spawn(l.point.String(), l.props)
	case l.most == 0:
		signal(l.ready)
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// pop returns the next request. If there is none, the worker rests.
func (l *lane) pop(worker *actor.PID) *request {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.queue.head
	if r != nil {
		l.queue.remove(r)
	} else if worker != nil {
		l.resting = append(l.resting, worker)
	}
	return r
}

func (l *lane) remove(r *request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue.remove(r)
}

func (l *lane) depth() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.queue.len
}

func (l *lane) idle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.queue.len == 0 && len(l.resting) == l.workers
}

// close fails what is queued, and all that comes later.
func (l *lane) close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	for r := l.pop(nil); r != nil; r = l.pop(nil) {
		r.abort(errClosing())
	}
}

// receive is a worker's Receive. After a panic the call has been answered; the worker is restarted, and goes on
// with the queue.
func (l *lane) receive(ctx actor.Context) {
	switch ctx.Message().(type) {
	case *actor.Started, work:
		defer escalate(l.point.String())
		for r := l.pop(ctx.Self()); r != nil; r = l.pop(ctx.Self()) {
			if f := r.run(l.place); f != nil {
				panic(f)
			}
			l.rt.inject.Check(l.point, "")
		}
	}
}

// Drain runs the ordinary requests that are waiting, on the caller's goroutine, and returns how many ran. It starts
// no more once the budget is spent, but always one; a budget of zero runs them all. It does nothing without
// Config.MainLoop.
func (rt *Runtime) Drain(budget time.Duration) (ran int) {
	if !rt.config.MainLoop {
		return 0
	}
	began := time.Now()
	for waiting := rt.serial.depth(); ran < waiting && (ran == 0 || budget <= 0 || time.Since(began) < budget); ran++ {
		if !rt.drainOne() {
			break
		}
	}
	return ran
}

func (rt *Runtime) drainOne() bool {
	r := rt.serial.pop(nil)
	if r != nil {
		if f := r.run(onSerial); f != nil {
			rt.report(f)
		}
	}
	return r != nil
}

// A gate holds the application until agent.continue.
type gate struct {
	mu     sync.Mutex
	opened chan struct{} // nil while nobody waits
}

func (g *gate) isShut() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.opened != nil
}

func (g *gate) shut() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.opened == nil {
		g.opened = make(chan struct{})
	}
	return g.opened
}

// open releases the gate, and reports whether anybody was waiting.
func (g *gate) open() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	opened := g.opened
	if g.opened = nil; opened != nil {
		close(opened)
	}
	return opened != nil
}

// AwaitDecision emits the event, and waits for agent.continue, the end of ctx or Close. With Config.MainLoop it runs
// ordinary requests meanwhile.
func (rt *Runtime) AwaitDecision(ctx context.Context, question agent.Event) error {
	opened := rt.gate.shut()
	rt.Emit(question)
	for {
		select {
		case <-opened:
			return nil
		default:
		}
		if ctx.Err() == nil && rt.config.MainLoop && rt.drainOne() {
			continue
		}
		select {
		case <-opened:
		case <-rt.serial.ready:
		case <-ctx.Done():
			rt.gate.open()
			return ctx.Err()
		case <-rt.closing:
			return errClosing()
		}
	}
}
