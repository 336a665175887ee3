package actors

// The connection actor decides what may run, and in which order replies leave.
//
// It is dispatched inline, by whichever of the connection's goroutines holds its turn: the reader, with all the
// frames of one read, or a pump, with what others have left in its mail. Workers and the bus never run it, so no
// client's work lands on their goroutines. It takes no lock that is held across I/O, and does no I/O itself.

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/fault"
)

const (
	// backlogFactor times the credit is how much may wait for admission before the reader pauses.
	backlogFactor = 4
	// requestBytes is roughly what a waiting request holds, beside its parameters.
	requestBytes = 1 << 10
	// unknownReply is reserved for an action that has not replied yet. The default credit covers 64 of them.
	unknownReply = 64 << 10
	// smallMessage is the size below which a connection's only request, or a write, is not refused or counted by
	// the shared budget, so that other clients cannot starve a modest one.
	smallMessage = 64 << 10
)

// A letter is an encoded reply, or without a request a progress report.
type letter struct {
	request *request
	reply   *buffer
}

type conn struct {
	rt      *Runtime
	port    *Port
	channel agent.Channel // nil for an exchange
	pid     *actor.PID
	parked  bool          // guarded by port.mu: a spare for exchanges
	wakeup  chan struct{} // an exchange's caller is its pump
	kicked  atomic.Bool
	busy    atomic.Bool // a write is under way, whose writer will look for events afterwards

	mu      sync.Mutex // guards the mail
	mail    []letter
	reports int

	turn sync.Mutex // guards all that follows
	wire
	feed
	encoder agent.Encoder
	traits  agent.Traits
	values  context.Context
	nested  bool // the caller is an ordinary action, which would wait for itself on the serial lane
	trusted bool
	worker  *actor.PID
	arrived []agent.Frame // not yet taken in
	opened  []letter      // the mail's other buffer
	out     *buffer

	// The action that was called last, since a connection tends to repeat it.
	lastCatalog *catalog
	lastEntry   *entry

	live, backlog, order list
	backlogBytes         int
	running              int // admitted, and holding credit
	runningBytes         int
	reserved             int
	onSerial             int // of those running
	ordered, orderedOff  int // ordered requests admitted; and of those, the ones not on the serial lane
	extra                int // replies since the last write that needed no credit
	shedding             bool
	inputEnded           bool
	broken               bool // the actor has panicked
}

// step tells the connection actor to advance.
type step struct{}

// connect starts a connection actor. It returns nil if the runtime is closing.
func (p *Port) connect(channel agent.Channel) *conn {
	c := &conn{
		rt: p.rt, port: p, channel: channel, encoder: channel, trusted: true,
		live: list{kind: inLive}, backlog: list{kind: inBacklog}, order: list{kind: inOrder},
	}
	if channel != nil {
		c.traits, c.done = channel.Traits(), make(chan struct{})
		c.trusted = !c.traits.NeedsToken || !p.rt.NeedsToken()
	} else {
		c.wakeup = make(chan struct{}, 1)
	}
	c.turn.Lock()
	defer c.turn.Unlock()
	p.mu.Lock()
	open := p.rt.phase.Load() == serving
	if open {
		p.conns[c] = struct{}{}
	}
	p.mu.Unlock()
	if !open {
		return nil
	}
	if c.pid = p.supervisor.spawn("connection", inlineProps(c.receive)); c.pid == nil {
		c.broken = true
		c.retire()
		return nil
	}
	return c
}

// retire stops the actor and forgets the connection.
func (c *conn) retire() {
	if !c.broken {
		c.rt.system.Root.Stop(c.pid)
	}
	c.port.mu.Lock()
	defer c.port.mu.Unlock()
	delete(c.port.conns, c)
}

// advance runs the actor once. The caller holds the turn, so the actor has finished when Send returns.
func (c *conn) advance() {
	if c.closed {
		return
	}
	if !c.broken {
		c.rt.system.Root.Send(c.pid, step{})
	}
	if c.broken {
		c.rt.contain("connection", c.salvage)
	}
	if c.room != nil {
		signal(c.room)
	}
}

func (c *conn) receive(ctx actor.Context) {
	if _, ok := ctx.Message().(step); !ok {
		return
	}
	defer func() {
		if cause := recover(); cause != nil {
			f := newFailure("connection", cause)
			f.final, c.broken = true, true
			panic(f)
		}
	}()
	c.port.check(fault.Connection)
	c.pullEvents()
	c.openMail()
	c.admit(ctx)
	for len(c.arrived) > 0 && !c.inputEnded {
		c.take(ctx, &c.arrived[0])
		c.arrived = c.arrived[1:]
	}
	c.arrived = nil
	if c.rt.phase.Load() == aborting {
		c.abortAll(errClosing())
	}
}

// salvage answers everything that a panicked connection had accepted. The connection then ends.
func (c *conn) salvage() {
	failed := agent.Errorf(agent.CodeInternal, agent.ReasonPanic, "this connection failed, and will close; connect again")
	c.inputEnded = true
	c.abortAll(failed)
	c.openMail()
	for i := range c.arrived {
		if f := &c.arrived[i]; f.Kind == agent.FrameRequest {
			r := &request{rt: c.rt, conn: c, encoder: c.encoder, frame: *f, method: &unknownMethod, arrived: c.rt.now()}
			r.frame.Payload = agent.Payload{}
			r.finish(outcome{err: withStart(failed, false)}, true)
		} else {
			c.emit(f)
		}
	}
	c.arrived = nil
}

func (c *conn) abortAll(e *agent.Error) {
	for r := range c.live.all {
		r.abort(e)
	}
}

// post leaves a letter for the actor. It never blocks.
func (c *conn) post(l letter) {
	c.mu.Lock()
	c.mail = append(c.mail, l)
	c.mu.Unlock()
	c.kick()
}

func (c *conn) openMail() {
	c.mu.Lock()
	letters := c.mail
	c.mail = c.opened[:0]
	if c.unwritten() < smallMessage {
		c.reports = 0
	}
	c.mu.Unlock()
	for _, l := range letters {
		if l.request != nil {
			c.settle(l.request, l.reply)
		} else {
			c.enqueue(l.reply)
		}
	}
	clear(letters)
	c.opened = letters
}

func (c *conn) outbox() *buffer {
	if c.out == nil {
		c.out = newBuffer(0)
	}
	return c.out
}

// enqueue moves b's bytes to the outbox.
func (c *conn) enqueue(b *buffer) {
	if c.out == nil {
		c.out = b
		return
	}
	c.out.bytes = append(c.out.bytes, b.bytes...)
	b.release()
}

// emit encodes a frame into the outbox, and reports whether it could.
func (c *conn) emit(f *agent.Frame) bool {
	out := c.outbox()
	var err error
	out.bytes, err = c.append(c.encoder, out.bytes, f, false)
	return err == nil
}

// unwritten is the bytes of reply that the peer has not taken yet.
func (c *conn) unwritten() int {
	if c.out == nil {
		return c.writing
	}
	return c.writing + len(c.out.bytes)
}

// take handles one frame that has just arrived.
func (c *conn) take(ctx actor.Context, f *agent.Frame) {
	if f.Kind != agent.FrameRequest { // the channel has answered it
		c.extra++
		c.emit(f)
		return
	}
	r := c.prepare(f)
	limits := &c.rt.limits
	switch {
	case r.method.urgent || !r.ordered && r.refusal != nil && r.place == atOnce:
		c.extra++
		c.runHere(ctx, r)
		c.openMail() // a cancelled request is answered without waiting for a pump
	case c.backlog.len == 0 && c.mayStart(r):
		c.start(ctx, r)
	case c.shedding && !r.ordered && c.backlog.len >= backlogFactor*limits.InFlight:
		c.extra++
		r.finish(outcome{err: withStart(agent.Errorf(agent.CodeResourceExhausted, agent.ReasonOverloaded,
			"this connection is at its limit of %d requests in flight (InFlight) and %d waiting, so wait for replies",
			limits.InFlight, c.backlog.len), false)}, true)
	default:
		c.track(r)
		c.backlog.push(r)
		c.backlogBytes += r.size
	}
}

// mayStart applies the credits and the rules of order.
func (c *conn) mayStart(r *request) bool {
	limits := &c.rt.limits
	unwritten := c.unwritten()
	switch {
	case unwritten >= limits.ReplyBytes || unwritten > smallMessage && c.rt.budget.Spent():
		return false
	case r.ordered && c.ordered > 0 && (r.place != onSerial || c.orderedOff > 0):
		return false // only the serial lane keeps the order by itself
	case r.place == atOnce || r.place == onPoll:
		return true
	case c.running >= limits.InFlight || r.place != onSerial && c.onSerial > 0:
		return false
	case r.place == onInline || c.running == 0:
		return true
	}
	return unwritten+c.reserved < limits.ReplyBytes && c.runningBytes+r.size <= max(limits.MessageBytes, limits.ReplyBytes)
}

func (c *conn) admit(ctx actor.Context) {
	for r := c.backlog.head; r != nil && c.mayStart(r); r = c.backlog.head {
		c.leaveBacklog(r)
		c.shedding = false
		if r.state.Load() == waiting {
			c.start(ctx, r)
		}
	}
}

func (c *conn) leaveBacklog(r *request) {
	if c.backlog.remove(r) {
		c.backlogBytes -= r.size
	}
}

// runHere runs a request before it returns. A panic fails that request alone.
func (c *conn) runHere(ctx actor.Context, r *request) {
	if r.place != onInline {
		if f := r.run(atOnce); f != nil {
			c.rt.report(f)
		}
		return
	}
	if c.worker == nil {
		c.worker = ctx.SpawnPrefix(inlineWorker, "worker")
	}
	ctx.Send(c.worker, r)
}

// inlineWorker runs one connection's quick actions. It keeps no state, so it reports a panic and goes on: a restart
// would suspend it in the middle of its parent's batch.
var inlineWorker = inlineProps(func(ctx actor.Context) {
	if r, ok := ctx.Message().(*request); ok {
		if f := r.run(onInline); f != nil {
			r.rt.report(f)
		}
	}
})

func (c *conn) start(ctx actor.Context, r *request) {
	if r.place == atOnce || r.place == onInline {
		tracked := r.links[inLive].member
		if c.runHere(ctx, r); r.state.Load() == answered {
			if !tracked {
				r.recycle()
			}
			return
		}
	}
	if !r.links[inLive].member {
		if c.track(r); r.place == atOnce { // the budget refused it
			c.runHere(ctx, r)
			return
		}
	}
	c.count(r, +1)
	switch {
	case r.place == onSerial:
		c.rt.serial.push(r)
	case r.place == onPool && !r.fromAction():
		c.rt.pool.push(r)
	default:
		go func() {
			if f := r.run(onPoll); f != nil {
				c.rt.report(f)
			}
		}()
	}
}

// count takes a request's credit, or with a negative sign gives it back.
func (c *conn) count(r *request, sign int) {
	r.admitted = sign > 0
	if r.ordered {
		if c.ordered += sign; r.place != onSerial {
			c.orderedOff += sign
		}
	}
	if r.place == onPoll {
		return
	}
	if r.admitted {
		r.reserved = unknownReply
		if r.entry != nil && r.entry.replyBytes.Load() > 0 {
			r.reserved = int(r.entry.replyBytes.Load())
		}
		r.reserved = min(r.reserved, c.rt.limits.ReplyBytes/backlogFactor) // a few large calls may always overlap
	}
	c.running, c.runningBytes, c.reserved = c.running+sign, c.runningBytes+sign*r.size, c.reserved+sign*r.reserved
	if r.place == onSerial {
		c.onSerial += sign
	}
}

// track remembers a request that cannot be answered at once, and starts its clock.
func (c *conn) track(r *request) {
	r.size += requestBytes
	if r.size <= smallMessage && c.live.len == 0 {
		c.rt.budget.Add(r.size)
	} else if !c.rt.budget.Take(r.size) {
		r.size, r.place, r.params, r.command = 0, atOnce, nil, agent.Command{}
		r.refusal = withStart(c.rt.budget.Refusal(), false)
	}
	if c.live.push(r); r.ordered {
		c.order.push(r)
	}
	if timeout := r.frame.Call.Timeout; timeout > 0 {
		r.timer = time.AfterFunc(timeout-(c.rt.now()-r.arrived), r.expire)
	}
}

// settle takes a tracked request's reply, and releases every reply whose turn has come.
func (c *conn) settle(r *request, reply *buffer) {
	if r.timer != nil {
		r.timer.Stop()
	}
	c.leaveBacklog(r)
	if r.reply = reply; !r.ordered {
		c.release(r)
	}
	for first := c.order.head; first != nil && first.reply != nil; first = c.order.head {
		c.order.remove(first)
		c.release(first)
	}
}

func (c *conn) release(r *request) {
	if r.admitted {
		c.count(r, -1)
	}
	c.live.remove(r)
	c.rt.budget.Add(-r.size)
	c.enqueue(r.reply)
	r.reply = nil
}
