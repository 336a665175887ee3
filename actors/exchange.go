package actors

// Transports without a lasting stream, HTTP and calls in process, borrow a connection actor for each exchange. The
// caller's goroutine is then its only driver, so a quick action needs no hand-over here either.

import (
	"context"
	"errors"

	"github.com/agentsurface/agentsurface/actors/internal/outbox"
	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/callctx"
)

// maxSpare is how many idle connection actors a port keeps.
const maxSpare = 256

// A Caller is the far side of one exchange.
type Caller interface {
	agent.Encoder
	// Write takes what Append produced, on the goroutine that called Exchange.
	Write(p []byte) error
	// Gone is called once, if the reply is not immediate. Closing its channel cancels the requests.
	Gone() <-chan struct{}
}

// A LocalCaller is a Caller in this process. The actions see its context's values.
type LocalCaller interface {
	Caller
	Context() context.Context
}

// A detacher is a Caller that can be answered without its own goroutine, while that is in an action. So its goroutine
// may run ordinary actions too.
type detacher interface {
	// Detach sends what has been written, and ends the caller's connection.
	Detach()
}

type exchange struct {
	driver
	number uint64
	caller Caller
	ctx    context.Context // of a LocalCaller

	gone      <-chan struct{}
	askedGone bool

	// The actor sets these.
	reusable     bool
	stillRunning bool          // all is answered, but the caller's goroutine is in an action
	takenOver    chan struct{} // closed when the driver that took over has finished
}

// Exchange performs the requests, and returns when each has been answered through the caller.
// The frames' bytes are not used after it returns, unless they are Owned.
func (p *Port) Exchange(frames []agent.Frame, caller Caller) {
	var ctx context.Context
	if local, ok := caller.(LocalCaller); ok {
		ctx = local.Context()
	}
	p.rt.busy.Add(1)
	defer p.rt.busy.Add(-1)
	x := p.borrow(ctx)
	if x == nil {
		p.refuse(frames, caller)
		return
	}
	x.number++
	x.caller, x.ctx, x.reusable = caller, ctx, false
	completed := false
	defer func() { p.giveBack(x, completed) }()
	x.deliver(frames, nil, x)
	x.serve(&x.driver)
	completed = true
}

// refuse answers an exchange that came too late.
func (p *Port) refuse(frames []agent.Frame, caller Caller) {
	var text []byte
	for i := range frames {
		f := &frames[i]
		if f.Kind == agent.FrameRequest {
			f.Kind, f.Payload, f.Err = agent.FrameFault, agent.Payload{}, withStart(errClosing(), false)
		}
		text, _ = p.encode(caller, text, f, false) // nothing else could be said
	}
	if len(text) > 0 {
		_ = caller.Write(text)
	}
}

func (x *exchange) serve(d *driver) {
	for d.task != taskExit {
		switch d.takeTask() {
		case taskRun:
			x.run(d)
		case taskWrite:
			d.write(func(b *outbox.Buffer) error { return x.caller.Write(b.Bytes) })
		default:
			x.wait()
			d.askForTask()
		}
	}
}

// run keeps a local caller's cancel in view while its goroutine is in the action.
func (x *exchange) run(d *driver) {
	if x.ctx != nil && x.ctx.Done() != nil {
		l, number, ctx := x.link, x.number, x.ctx
		stop := context.AfterFunc(ctx, func() { l.send(&callerGone{exchange: number, err: errGone(ctx)}) })
		defer stop()
	}
	d.runInPlace()
}

func (x *exchange) wait() {
	if !x.askedGone {
		x.gone, x.askedGone = x.caller.Gone(), true
	}
	select {
	case runMailbox := <-x.link.parked:
		runMailbox()
	case <-x.link.resume:
	case <-x.link.closed:
	case <-x.gone:
		x.gone = nil
		x.link.send(&callerGone{exchange: x.number, err: errGone(x.ctx)})
	}
}

func errGone(ctx context.Context) *agent.Error {
	if ctx != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return agent.Errorf(agent.CodeDeadlineExceeded, agent.ReasonTimeout, "the caller's deadline passed")
	}
	return errCancelled()
}

// takeOver stands in for a caller whose goroutine is held up in an action, so that a deadline, a hang-up and a shutdown
// are still noticed and answered.
func (x *exchange) takeOver(reader int) {
	defer close(x.takenOver)
	d := &driver{link: x.link, reader: reader}
	x.link.port.rt.Contain("connection", func() {
		d.askForTask()
		x.serve(d)
		if x.stillRunning {
			x.caller.(detacher).Detach()
		}
	})
}

// borrow returns nil if the runtime is closing. An action that is being let finish may still make calls.
func (p *Port) borrow(ctx context.Context) *exchange {
	if phase := p.rt.phase.Load(); phase == aborting || phase == draining && !inRunningAction(ctx) {
		return nil
	}
	p.mu.Lock()
	if n := len(p.spare); n > 0 {
		x := p.spare[n-1]
		p.spare = p.spare[:n-1]
		p.mu.Unlock()
		return x
	}
	p.mu.Unlock()
	l := &link{port: p, parked: make(chan func())}
	if !l.spawn() {
		return nil
	}
	return &exchange{driver: driver{link: l, reader: firstReader}}
}

func inRunningAction(ctx context.Context) bool {
	if ctx == nil {
		return false
	}
	call := callctx.From(ctx)
	return call != nil && call.Running()
}

// giveBack ends an exchange. It has not completed if the caller has panicked, or an action has ended its goroutine.
func (p *Port) giveBack(x *exchange, completed bool) {
	detach := !completed && (x.task != taskExit || x.takenOver != nil)
	x.serve(&x.driver)
	if x.takenOver != nil {
		<-x.takenOver
	}
	if caller, ok := x.caller.(detacher); ok && detach && !x.stillRunning {
		caller.Detach()
	}
	if !completed && !x.reusable {
		x.link.send(disconnect{})
		<-x.link.closed // after which the caller is not used
	}
	if x.ctx != nil {
		for i := range x.read.contexts {
			x.read.contexts[i].AwaitBorrowers()
		}
	}
	x.caller, x.ctx, x.gone, x.askedGone, x.read = nil, nil, nil, false, framesRead{}
	p.mu.Lock()
	keep := x.reusable && x.takenOver == nil && len(p.spare) < maxSpare
	if keep {
		p.spare = append(p.spare, x)
	}
	p.mu.Unlock()
	if !keep {
		x.link.send(disconnect{})
	}
}
