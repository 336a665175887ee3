package actors

// Supervision. A supervisor does no work of its own, so it never fails and never takes its children down. It logs
// and counts a child's panic, then restarts it however often that happens; a connection is stopped instead.

import (
	"fmt"
	"math"
	"runtime/debug"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// inline runs an actor's mailbox on the goroutine that sends to it. Its throughput never makes that one yield.
var inline = actor.NewSynchronizedDispatcher(math.MaxInt)

// A failure is a recovered panic, with what the supervisor needs to know about it.
type failure struct {
	part  string // what panicked, for the log and the metrics
	cause any
	stack []byte
	final bool // stop the actor rather than restart it
}

func newFailure(part string, cause any) *failure {
	if f, ok := cause.(*failure); ok {
		return f
	}
	return &failure{part: part, cause: cause, stack: debug.Stack()}
}

// escalate, deferred in Receive, gives a panic its stack before the mailbox recovers it.
func escalate(part string) {
	if cause := recover(); cause != nil {
		panic(newFailure(part, cause))
	}
}

// contain runs work, and returns its panic after reporting it.
func (rt *Runtime) contain(part string, work func()) (f *failure) {
	defer func() {
		if cause := recover(); cause != nil {
			f = newFailure(part, cause)
			rt.report(f)
		}
	}()
	work()
	return nil
}

// Contain runs a transport's own work, and reports whether it ended without a panic. A panic is logged and counted.
func (rt *Runtime) Contain(part string, work func()) bool { return rt.contain(part, work) == nil }

func (rt *Runtime) report(f *failure) {
	rt.metrics.restarts.WithLabelValues(f.part).Inc()
	rt.log.Error("contained a failure", "in", f.part, "cause", fmt.Sprint(f.cause), "stack", string(f.stack))
}

type supervisor struct {
	rt      *Runtime
	pid     *actor.PID
	stopped chan struct{}
}

type spawnChild struct {
	name  string
	props *actor.Props
	child chan *actor.PID
}

func newSupervisor(rt *Runtime) (*supervisor, *actor.Props) {
	s := &supervisor{rt: rt, stopped: make(chan struct{})}
	return s, actor.PropsFromProducer(func() actor.Actor { return s }, actor.WithDispatcher(inline))
}

func newRoot(rt *Runtime, surfaceID string) *supervisor {
	s, props := newSupervisor(rt)
	s.pid = rt.system.Root.SpawnPrefix(props, "agentsurface-"+surfaceID)
	return s
}

// branch spawns a supervisor beneath s.
func (s *supervisor) branch(name string) *supervisor {
	child, props := newSupervisor(s.rt)
	child.pid = s.spawn(name, props)
	return child
}

// spawn starts a child. It returns nil if the supervisor has stopped.
func (s *supervisor) spawn(name string, props *actor.Props) *actor.PID {
	if s.pid == nil || s.rt.phase.Load() == aborting {
		return nil
	}
	m := &spawnChild{name, props, make(chan *actor.PID, 1)}
	s.rt.system.Root.Send(s.pid, m)
	select {
	case pid := <-m.child:
		return pid
	case <-s.stopped:
		return nil
	}
}

func (s *supervisor) Receive(ctx actor.Context) {
	switch m := ctx.Message().(type) {
	case *spawnChild:
		if s.rt.phase.Load() == aborting { // a child born now would keep its parent from stopping
			m.child <- nil
		} else {
			m.child <- ctx.SpawnPrefix(m.props, m.name)
		}
	case *actor.Stopped:
		close(s.stopped)
	}
}

// HandleFailure makes the supervisor its own actor.SupervisorStrategy.
func (s *supervisor) HandleFailure(_ *actor.ActorSystem, children actor.Supervisor, child *actor.PID, _ *actor.RestartStatistics, cause, _ any) {
	f := newFailure("actor", cause)
	s.rt.report(f)
	if f.final {
		children.StopChildren(child)
	} else {
		children.RestartChildren(child)
	}
}

// stop stops the whole tree, and reports whether that was over by the deadline.
func (s *supervisor) stop(deadline time.Time) bool {
	s.rt.system.Root.Stop(s.pid)
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	select {
	case <-s.stopped:
		return true
	case <-timer.C:
		return false
	}
}
