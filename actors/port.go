package actors

// A port is one transport's branch of the tree: its supervisor, its listener and its connections. The connections
// are the listener's siblings, so they live through its restart.

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/document"
	"github.com/agentsurface/agentsurface/internal/fault"
)

// A Port takes the connections and requests of one transport.
type Port struct {
	rt         *Runtime
	name       string
	index      int
	supervisor *supervisor
	open       atomic.Int64

	mu    sync.Mutex
	conns map[*conn]struct{}
	spare []*conn // for Exchange
}

// Port returns the port with that name, which is made at first use.
func (rt *Runtime) Port(name string) *Port {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if i := slices.IndexFunc(rt.ports, func(p *Port) bool { return p.name == name }); i >= 0 {
		return rt.ports[i]
	}
	p := &Port{rt: rt, name: name, index: len(rt.ports), supervisor: rt.root.branch(name), conns: map[*conn]struct{}{}}
	rt.ports = append(slices.Clip(rt.ports), p)
	return p
}

// Admit counts a new connection against Limits.Connections. Unless it refuses, call Leave at the connection's end.
func (p *Port) Admit() *agent.Error {
	if p.open.Add(1) > int64(p.rt.limits.Connections) {
		p.Leave()
		return agent.Errorf(agent.CodeResourceExhausted, agent.ReasonOverloaded,
			"the %s transport is at its limit of %d connections (Connections); close some, or reuse one", p.name, p.rt.limits.Connections)
	}
	return nil
}

// Leave undoes Admit.
func (p *Port) Leave() { p.open.Add(-1) }

// Serve runs a connection, and returns when it has ended and the channel is closed.
func (p *Port) Serve(channel agent.Channel) {
	refusal := p.Admit()
	if refusal == nil {
		defer p.Leave()
		if c := p.connect(channel); c != nil {
			c.serve()
			return
		}
	}
	p.rt.contain("connection", func() {
		defer channel.Close()
		if refusal == nil { // the surface is closing
			return
		}
		defer time.AfterFunc(lastWrites, func() { _ = channel.Close() }).Stop()
		if text, err := channel.Append(nil, &agent.Frame{Kind: agent.FrameFault, ID: "null", Err: refusal}); err == nil && len(text) > 0 {
			_ = channel.Write(text) // it is closed either way
		}
	})
}

// A Carrier is a Transport whose listener carries others too, as HTTP carries WebSocket.
type Carrier interface {
	// Carries maps their names to their addresses. It is called after Listen.
	Carries() map[string]string
}

// The pause before a listener starts again doubles between these bounds. The first hides a single failure from
// clients, and the second keeps a lasting one from filling the log.
const (
	leastBackoff = 5 * time.Millisecond
	mostBackoff  = 2 * time.Second
)

type listener struct {
	port      *Port
	transport agent.Transport
	backoff   time.Duration // zero before the first failure

	mu     sync.Mutex
	status document.Status
}

// Listen binds a transport. It serves from Start on.
func (rt *Runtime) Listen(t agent.Transport) error {
	if slices.ContainsFunc(rt.Health(), func(s document.Status) bool { return s.Name == t.Name() }) {
		return fmt.Errorf("the %s transport is attached twice", t.Name())
	}
	address, err := t.Listen()
	if err != nil {
		return fmt.Errorf("attach %s: %w", t.Name(), err)
	}
	l := &listener{port: rt.Port(t.Name()), transport: t, status: document.Status{Name: t.Name(), Address: address, Up: true}}
	rt.mu.Lock()
	defer rt.mu.Unlock()
	rt.listeners = append(slices.Clip(rt.listeners), l)
	return nil
}

// Health returns the state of every transport.
func (rt *Runtime) Health() []document.Status {
	rt.mu.Lock()
	listeners := rt.listeners
	rt.mu.Unlock()
	var all []document.Status
	for _, l := range listeners {
		l.mu.Lock()
		status := l.status
		l.mu.Unlock()
		status.Up = status.Up && rt.phase.Load() == serving
		status.Connections = int(l.port.open.Load())
		all = append(all, status)
		if carrier, ok := l.transport.(Carrier); ok {
			carried := carrier.Carries()
			for _, name := range slices.Sorted(maps.Keys(carried)) {
				status.Name, status.Address, status.Connections = name, carried[name], int(rt.Port(name).open.Load())
				all = append(all, status)
			}
		}
	}
	return all
}

func (l *listener) start() {
	l.port.supervisor.spawn("listener", actor.PropsFromProducer(func() actor.Actor { return l }))
}

func (l *listener) Receive(ctx actor.Context) {
	if _, started := ctx.Message().(*actor.Started); started {
		l.run()
	}
}

// run serves until the transport is closed. It panics, so as to be restarted, if the transport fails.
func (l *listener) run() {
	rt, began := l.port.rt, time.Now()
	defer func() {
		cause := recover()
		if cause == nil || rt.phase.Load() != serving {
			return
		}
		f := newFailure("listener", cause)
		if time.Since(began) > l.backoff+time.Second { // it had recovered
			l.backoff = 0
		}
		l.backoff = min(max(2*l.backoff, leastBackoff), mostBackoff)
		l.set(false, fmt.Sprint(f.cause), 1)
		panic(f)
	}()
	if l.backoff > 0 && !l.rebind() {
		return
	}
	if err := l.transport.Serve(l.port.Serve); err != nil {
		panic(&failure{part: "listener", cause: fmt.Errorf("%s: %w", l.port.name, err)})
	}
	l.set(false, "it has ended", 0)
}

func (l *listener) rebind() bool {
	rt := l.port.rt
	select {
	case <-time.After(l.backoff):
	case <-rt.closing:
		return false
	}
	if _, err := l.transport.Listen(); err != nil {
		panic(&failure{part: "listener", cause: fmt.Errorf("%s: %w", l.port.name, err)})
	}
	if rt.phase.Load() != serving { // Close may have come first
		_ = l.transport.Close()
		return false
	}
	l.set(true, "", 0)
	return true
}

func (l *listener) set(up bool, why string, restarts int) {
	l.mu.Lock()
	changed := l.status.Up != up
	l.status.Up, l.status.Error = up, why
	l.status.Restarts += restarts
	l.mu.Unlock()
	if changed {
		l.port.rt.publish()
	}
}

func (p *Port) check(point fault.Point) { p.rt.inject.Check(point, p.name) }
