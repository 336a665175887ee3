package actors

// The connection actor owns a client's requests, their order, its credits and its outbox. It decides what may run and
// in which order replies leave. It does no I/O and runs no action: those are tasks for its drivers.

import (
	"context"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentsurface/agentsurface/actors/internal/admission"
	"github.com/agentsurface/agentsurface/actors/internal/catalog"
	"github.com/agentsurface/agentsurface/actors/internal/outbox"
	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/callctx"
	"github.com/agentsurface/agentsurface/internal/envelope"
	"github.com/agentsurface/agentsurface/internal/fault"
)

type connection struct {
	*link
	rt      *Runtime
	actor   actor.Context
	encoder agent.Encoder
	origin  *callctx.Origin
	// progressOnly serves every call whose context needs nothing but the way back here.
	progressOnly callctx.Details
	submit       submit

	// Of the exchange under way.
	exchange       *exchange
	exchangeNumber uint64
	values         context.Context

	batch batch
	// The action that was called last, since a connection tends to repeat it.
	lastCatalog *catalog.Catalog
	lastEntry   *catalog.Entry
	// memo has the envelope of the last call, and memoEntry its action if that verifies its own parameters.
	memo      *envelope.Memo
	memoEntry *catalog.Entry

	live, order  list
	untracked    *request   // running in place, and not yet on those lists
	inPlace      int        // requests that drivers are running
	quickRunning bool       // one of them is a quick action
	lent         []*request // nested calls that have the host's turn, and wait for a driver

	owedStreams []*stream // those with items in the outbox

	credits
	flow
	eventState

	trusted    bool
	inputEnded bool
	broken     bool // the actor has panicked
	parted     bool // the last frame is in the outbox
	ended      bool
	stopping   bool
}

// A batch is the frames of the last read. Their bytes are valid until the next.
type batch struct {
	frames   []agent.Frame
	contexts []callctx.Context
	next     int
	arrived  time.Duration
	err      error
}

func (b *batch) empty() bool { return b.next == len(b.frames) }

func newConnection(l *link) *connection {
	rt := l.port.rt
	c := &connection{link: l, rt: rt, encoder: l.channel, trusted: !l.traits.NeedsToken || !rt.NeedsToken()}
	if l.channel != nil {
		c.origin = l.port.originOf(l.channel)
	}
	c.progressOnly.Owner, c.reader = l, firstReader
	c.live.kind, c.order.kind, c.backlog.kind, c.deferred.kind = inLive, inOrder, inBacklog, inBacklog
	return c
}

func (c *connection) Receive(ctx actor.Context) {
	var d *driver
	completed := false
	defer func() {
		if !completed {
			c.fail(newFailure("connection", recover()), d)
		}
	}()
	switch m := ctx.Message().(type) {
	case *framesRead:
		d = m.driver
		c.takeBatch(m)
	case *ranInPlace:
		d = m.driver
		c.takeRun(&m.execution)
	case *written:
		d = m.driver
		c.finishWrite(m.err)
		c.resumeStreams()
	case *driverIdle:
		d = m.driver
	case *replied:
		c.takeReply(m)
	case *events:
		c.takeEvents(m)
	case *progressed:
		c.reportProgress(m)
	case *streamed:
		c.takeItem(m)
	case *turnOver:
		c.endTurn(m.request)
	case *aborted:
		c.abort(m.request, m.err)
	case *turnLent:
		c.lent = append(c.lent, m.request)
	case *callerGone:
		if m.exchange == c.exchangeNumber {
			c.abortAll(m.err)
		}
	case timerFired:
		c.onTimer(m.timer)
	case phaseChanged:
		if c.rt.phase.Load() == aborting {
			c.abortAll(errClosing())
		}
	case disconnect, *actor.Stopping:
		c.end()
	case *actor.Started:
		c.begin(ctx)
	case *actor.Stopped:
		c.retire()
	}
	if d != nil {
		c.assign(d)
	}
	c.tidy()
	completed = true
}

func (c *connection) begin(ctx actor.Context) {
	if c.actor != nil { // it has been restarted
		return
	}
	c.actor = ctx
	if c.channel != nil {
		c.rt.busy.Add(1)
	}
	if !c.trusted {
		c.setTimer(authTimer, c.rt.limits.ReadStall)
	}
	c.subscribeUnasked()
}

func (c *connection) retire() {
	if c.channel != nil {
		c.rt.busy.Add(-1)
	} else {
		close(c.closed)
	}
}

// tidy follows every message.
func (c *connection) tidy() {
	if c.ended {
		c.out.Discard()
		if c.live.len == 0 && c.inPlace == 0 && !c.stopping {
			c.stopping = true
			c.actor.Stop(c.pid)
		}
	}
	c.countUnwritten()
}

// fail answers everything that a panicked connection had accepted, and then lets the supervisor know. The connection
// ends when those replies are written.
func (c *connection) fail(f *failure, d *driver) {
	if c.broken {
		c.end()
		panic(f)
	}
	c.broken, c.inputEnded = true, true
	c.abortAll(errConnectionFailed())
	if d != nil {
		c.assign(d)
	}
	panic(f)
}

func errConnectionFailed() *agent.Error {
	return agent.Errorf(agent.CodeInternal, agent.ReasonPanic, "this connection failed, and will close; connect again")
}

// refuseBatch answers the frames that a failed connection had not taken. They wait for the ordered requests before
// them, whose results may have come before the failure and still be on their way.
func (c *connection) refuseBatch() {
	for b := &c.batch; !b.empty() && c.order.len == 0; b.next++ {
		frame := &b.frames[b.next]
		if frame.Kind == agent.FrameRequest {
			frame.Kind, frame.Payload, frame.Err = agent.FrameFault, agent.Payload{}, withStart(errConnectionFailed(), false)
		}
		c.emit(frame)
	}
}

func (c *connection) takeBatch(m *framesRead) {
	c.batch = batch{frames: m.frames, contexts: m.contexts, arrived: m.arrived, err: m.err}
	if x := m.exchange; x != nil {
		c.exchange, c.exchangeNumber, c.encoder, c.origin = x, x.number, x.caller, x.origin()
		if x.ctx != nil {
			c.values = context.WithoutCancel(x.ctx)
		}
	}
}

// assign gives a driver its next task.
func (c *connection) assign(d *driver) {
	isReader := d.reader == c.reader
	if isReader {
		c.readerAway = false
	} else if c.channel == nil { // another driver has taken over the exchange
		signal(c.resume)
		return
	}
	if c.ended {
		return
	}
	if !c.broken {
		c.port.check(fault.Connection)
	}
	c.trackInPlace()
	c.pullEvents()
	if c.rt.phase.Load() == aborting {
		c.abortAll(errClosing())
	}
	r := c.admit()
	if c.broken {
		c.refuseBatch()
	} else if r == nil && isReader {
		r = c.takeFrames()
	}
	if r != nil {
		c.assignRun(d, r)
	} else if !c.ended {
		c.assignIO(d)
	}
	c.resumeReader()
}

// takeFrames goes through the batch, until a request is to run in place.
func (c *connection) takeFrames() *request {
	b := &c.batch
	for !b.empty() && !c.inputEnded {
		inPlace := c.take(&b.frames[b.next], &b.contexts[b.next])
		b.next++
		if inPlace != nil {
			return inPlace
		}
	}
	for ; !b.empty(); b.next++ {
		c.refuseBatched(&b.frames[b.next])
	}
	if err := b.err; err != nil {
		b.err = nil
		c.endInput(err)
	}
	return nil
}

// take handles one frame, and returns its request if that is to run in place.
func (c *connection) take(f *agent.Frame, ctx *callctx.Context) *request {
	if f.Kind != agent.FrameRequest { // the channel has answered it
		c.creditless++
		c.permitAnswer(f)
		c.emit(f)
		return nil
	}
	r := c.prepare(f, ctx)
	switch {
	case r.method.urgent || !r.ordered && r.refusal != nil && r.place == atOnce:
		c.creditless++
		c.answer(r)
	case c.backlog.len == 0 && c.mayStart(r):
		return c.start(r)
	default:
		c.hold(r, &c.backlog)
	}
	return nil
}

// start sends a request on its way, and returns it if it is to run in place.
func (c *connection) start(r *request) *request {
	switch {
	case r.place == atOnce:
		c.answer(r)
		return nil
	case r.place == onInline, r.place == onHost && c.mayRunInPlace(r) && c.submitTo(c.rt.host.pid, r, true):
		return r
	case r.place == onPool && !r.ordered && !c.hasCredit(r):
		c.hold(r, &c.deferred)
		return nil
	case !c.track(r):
		return c.start(r)
	}
	c.takeCredit(r, c.reservation(r))
	switch r.place {
	case onBus:
		c.actor.Send(c.rt.bus.pid, &poll{request: r})
	case onPool:
		c.submitTo(c.rt.pool, r, false)
	case onKey:
		c.submitTo(c.rt.keys, r, false)
	default:
		if c.submitTo(c.rt.host.pid, r, false) {
			return r
		}
	}
	return nil
}

func (c *connection) submitTo(pid *actor.PID, r *request, ifIdle bool) (granted bool) {
	c.submit = submit{request: r, ifIdle: ifIdle}
	if r.place == onPool {
		c.submit.cost = r.expectedCost()
		if c.rt.router != nil && !r.relayed && admission.Heavy(c.submit.cost) {
			c.rt.Contain("action", func() { c.submit.elsewhere = c.rt.router(r.command) })
		}
	}
	c.actor.Send(pid, &c.submit)
	c.submit.request = nil
	return c.submit.granted
}

const (
	// inPlaceUnder is how fast an ordinary action must lately have been, to run on its reader's goroutine. For a slower
	// one the hand-over to the worker costs little, and the reader can meanwhile decode and write.
	inPlaceUnder = 200 * time.Microsecond
	// A deadline nearer than minInPlaceTimeout could pass before a reader that is held up has been replaced.
	minInPlaceTimeout = 4 * takeOverAfter
)

// mayRunInPlace reports whether an ordinary request is worth running without a hand-over, if the host is idle.
func (c *connection) mayRunInPlace(r *request) bool {
	call := &r.frame.Call
	if r.entry == nil || r.finishesLater || c.onHost > 0 || c.rt.config.MainLoop || call.IdempotencyKey != "" || call.Progress {
		return false
	}
	took := r.entry.Duration()
	return took > 0 && took < inPlaceUnder && (call.Timeout == 0 || call.Timeout >= minInPlaceTimeout) && c.canReplaceReader()
}

func (c *connection) assignRun(d *driver, r *request) {
	if !r.admitted {
		c.untracked = r
	}
	c.inPlace++
	c.quickRunning = c.quickRunning || r.place == onInline
	d.task, d.request = taskRun, r
	c.watch(d)
}

func (c *connection) takeReply(m *replied) {
	c.counted += m.counted
	defer c.settle(m.request, m.reply) // also after a panic, or the request would be tracked for ever
	c.pullEvents()                     // those that the action emitted come before its reply
}

func (c *connection) takeRun(run *execution) {
	r := run.request
	c.inPlace--
	c.quickRunning = c.quickRunning && r.place != onInline
	if c.untracked == r {
		c.untracked = nil
	}
	switch {
	case run.reply != nil:
		if c.behind() {
			c.takeReply(&replied{request: r, reply: run.reply})
		} else {
			c.settle(r, run.reply)
		}
		r.recycle()
	case run.handedOff && !r.ctx.Answered():
		c.returnCredit(r)
		r.place = onPool
		c.start(r)
	}
}

// answer performs a request that needs nothing of the host.
func (c *connection) answer(r *request) {
	var out outcome
	if r.method.answer != nil && r.refusal == nil {
		out = r.method.answer(c, r)
	} else {
		out = r.perform()
	}
	if reply := r.finish(out); reply != nil {
		c.settle(r, reply)
	}
}

func (c *connection) reportProgress(m *progressed) {
	c.reports.Add(-1)
	c.trackInPlace()
	r := c.live.head
	for r != nil && r.ctx != m.call {
		r = r.links[inLive].next
	}
	p := &m.progress
	if r == nil || r.reply != nil || r.reported != nil && !(p.Done > *r.reported) || c.unwritten() >= smallMessage {
		return
	}
	p.Sequence, p.ID = r.frame.Sequence, []byte(r.frame.ID)
	if c.emit(&agent.Frame{Kind: agent.FrameEvent, Method: agent.EventProgress, Value: p, Tag: r.frame.Tag}) {
		r.reported = &p.Done
	}
}

// emit encodes a frame into the outbox, and reports whether it could.
func (c *connection) emit(f *agent.Frame) bool {
	b := outbox.NewBuffer(0)
	var err error
	b.Bytes, err = c.port.encode(c.encoder, b.Bytes, f, false)
	c.out.Add(b)
	return err == nil
}
