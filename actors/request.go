package actors

// A request's life. Its action, its deadline, a cancel and a shutdown all race to end it; one atomic operation picks
// the winner, who alone replies. The reply is encoded at once, so a result may point into the application's state.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/agentsurface/agentsurface/actors/internal/catalog"
	"github.com/agentsurface/agentsurface/actors/internal/outbox"
	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/codecs"
	"github.com/agentsurface/agentsurface/internal/callctx"
	"github.com/agentsurface/agentsurface/internal/clip"
	"github.com/agentsurface/agentsurface/internal/unread"
)

// A place is where a request runs.
type place uint8

const (
	atOnce   place = iota // in the connection actor: it needs nothing of the host
	onInline              // on one of the connection's own goroutines
	onHost                // in the host's turn
	onPool
	onKey // on its key's actor
	onBus // it waits there, without credit
)

type request struct {
	rt       *Runtime
	link     *link // nil for the runtime's own work
	ctx      *callctx.Context
	encoder  agent.Encoder
	frame    agent.Frame // becomes the reply
	method   *method
	entry    *catalog.Entry
	command  agent.Command
	warnings []string     // of unknown arguments
	params   any          // of a standard method
	refusal  *agent.Error // decided on arrival; it is answered in its order
	slot     int64        // the payload's own sequence number, which LocalIpc replies repeat
	arrived  time.Duration
	place    place
	ordered  bool
	progress bool
	relayed  bool // it was made in process, for a caller elsewhere
	owner    bool // its context points to it
	// finishesLater has its result streamed or encoded on a goroutine of its own, once its action has returned.
	finishesLater bool

	// These belong to the connection actor.
	tracked  bool
	admitted bool // it holds credit
	turnOver bool // it no longer counts as on the host
	size     int  // counted against the budget while it is tracked
	reserved int  // counted against the connection's credit
	cost     *agent.Cost
	timer    *time.Timer
	reply    *outbox.Buffer // waits for earlier replies
	reported *float64

	links     [listKinds]links
	goroutine uint64    // of a nested call's caller; belongs to the host actor
	share     *share    // belongs to the pool actor
	ordering  *ordering // belongs to the keys actor
}

var spareRequests = sync.Pool{New: func() any { return new(request) }}

// An inputRecycler is a Host that keeps no Input, and no result inside one, once the call is answered.
type inputRecycler interface {
	RecycleInput(agent.Input)
}

// recycle gives up an answered request that nothing else has come to know. Its context is not used again.
func (r *request) recycle() {
	if !r.tracked && !r.owner {
		if r.rt.inputs != nil {
			r.rt.inputs.RecycleInput(r.command.Input)
		}
		*r = request{}
		spareRequests.Put(r)
	}
}

// Progress implements callctx.Owner.
func (r *request) Progress(call *callctx.Context, p agent.Progress) {
	if r.progress {
		r.link.Progress(call, p)
	}
}

// Call implements callctx.Owner.
func (r *request) Call() agent.Call { return r.frame.Call }

// Release implements callctx.Owner.
func (r *request) Release() { r.rt.send(r.rt.pool, &release{request: r}) }

// Admit implements callctx.Owner.
func (r *request) Admit() error {
	m := &readmit{request: r}
	r.rt.send(r.rt.pool, m)
	if m.admitted == nil {
		return nil
	}
	select {
	case err := <-m.admitted:
		return err
	case <-r.ctx.Done():
		return r.ctx.Err()
	}
}

// CallOf returns the call as it was sent, given the context that Config.Execute received.
func CallOf(ctx context.Context) (call agent.Call) {
	if c := callctx.From(ctx); c != nil {
		call = c.Call()
	}
	return call
}

// expectedCost returns what the action says that the call will cost, or else what its calls have lately cost.
func (r *request) expectedCost() agent.Cost {
	if r.entry == nil {
		return agent.Cost{Reply: unknownReply}
	}
	lately := int64(cmp.Or(r.entry.ReplyBytes(), unknownReply))
	if r.streams() {
		lately = streamWindow
	}
	if r.entry.Cost == nil || r.refusal != nil {
		return agent.Cost{Memory: lately, Reply: lately} // the result, and its encoding
	}
	if r.cost == nil {
		r.cost = new(agent.Cost)
		r.rt.Contain("action", func() { *r.cost = r.entry.Cost(r.command) })
	}
	cost := *r.cost
	if cost.Reply <= 0 || r.streams() {
		cost.Reply = lately
	}
	return cost
}

// An outcome is what a method gives its reply.
type outcome struct {
	value     any
	text      string
	err       *agent.Error
	later     bool // somebody else will reply
	handedOff bool // it is a quick action that will run again on the pool
	// rest, if set, gives the real outcome. It may take long, and needs neither the turn nor a worker.
	rest func() outcome
}

// An execution is one run of a request, outside the connection actor.
type execution struct {
	request *request
	outcome
	claimed bool           // this run has won the race to reply
	reply   *outbox.Buffer // nil if it has not
	took    time.Duration  // unless it was a quick action
}

// run performs the request, unless it has been answered. It sets the reply even if the action panics or ends the
// goroutine.
func (x *execution) run() {
	r := x.request
	var began time.Duration
	if timeout := r.frame.Call.Timeout; timeout > 0 || r.place != onInline {
		began = r.rt.env.Now()
		if timeout > 0 && began-r.arrived >= timeout { // its timer is late
			x.reply, _ = r.abort(errTimeout(timeout))
			return
		}
	}
	if !r.ctx.Start(r.place == onInline) {
		return
	}
	completed := false
	defer func() {
		if !completed {
			x.fail(newFailure("action", recover()))
		}
	}()
	r.rt.env.Run(x, r.place == onHost)
	if r.place != onInline {
		x.took = r.rt.env.Now() - began
	}
	switch {
	case x.handedOff:
		r.ctx.HandOff()
	case x.rest != nil:
		r.startRemainder(x.rest)
	default:
		x.conclude()
		r.ctx.Cancel()
	}
	completed = true
}

// Perform implements callctx.Body.
func (x *execution) Perform() { x.outcome = x.request.perform() }

func (x *execution) conclude() {
	r := x.request
	if r.ctx.Running() {
		r.ctx.Return()
	}
	if r.place == onHost && r.entry != nil {
		r.entry.ObserveDuration(x.took)
	}
	if x.later {
		return
	}
	if x.err != nil && x.err.Code == agent.CodeCanceled && r.rt.phase.Load() == aborting {
		x.err = withStart(errClosing(), true)
	}
	x.claimed, _ = r.ctx.Answer()
	if x.claimed {
		x.reply = r.encodeReply(x.outcome)
	}
}

func (x *execution) fail(f *failure) {
	r := x.request
	r.rt.report(f)
	r.ctx.Cancel()
	r.ctx.Return()
	if first, _ := r.ctx.Answer(); first || x.claimed {
		x.reply = r.encodeReply(outcome{err: errPanic(f)})
	}
}

func (r *request) perform() outcome {
	if r.refusal != nil && !r.method.wordsRefusal {
		return outcome{err: r.refusal}
	}
	return r.method.run(r)
}

// finish returns the reply, or nil if somebody else has replied.
func (r *request) finish(out outcome) *outbox.Buffer {
	if first, _ := r.ctx.Answer(); !first {
		return nil
	}
	return r.encodeReply(out)
}

// abort ends the request without a result, and returns the reply unless somebody else has replied. A call with an
// idempotency key that has started is left to finish, unless it gets agent.cancel, so that a retry can collect its result.
func (r *request) abort(e *agent.Error) (reply *outbox.Buffer, hadStarted bool) {
	first, hadStarted := r.ctx.Answer()
	if !first {
		return nil, hadStarted
	}
	switch call := &r.frame.Call; {
	case call.IdempotencyKey != "" && (e.Code != agent.CodeCanceled || r.link.channel == nil):
	case e.Code == agent.CodeDeadlineExceeded && call.Timeout > 0: // the context has that deadline too
	default:
		r.ctx.Cancel()
	}
	return r.encodeReply(outcome{err: withStart(e, hadStarted)}), hadStarted
}

// refuse has the connection answer a request that will not be run.
func (r *request) refuse(e *agent.Error) {
	if r.link != nil {
		r.link.send(&aborted{request: r, err: e})
	}
}

// post sends the connection a reply, if there is one.
func (r *request) post(reply *outbox.Buffer) {
	if m := r.newReplied(reply); m != nil {
		r.link.send(m)
	}
}

// newReplied counts a large reply as unread from here on. It returns nil for no reply.
func (r *request) newReplied(reply *outbox.Buffer) *replied {
	if reply == nil {
		return nil
	}
	m := &replied{request: r, reply: reply}
	if reply.Len() > unread.Small {
		m.counted = reply.Len()
		r.rt.unread.Add(m.counted)
	}
	return m
}

// encodeReply is for the one who has won the race to reply.
func (r *request) encodeReply(out outcome) *outbox.Buffer {
	if r.link == nil {
		return nil
	}
	learn, expected := r.entry != nil && out.err == nil && r.place != onInline && !r.streams(), 0
	lent := r.lend(out.value)
	if lent != nil {
		out.value = lent
	} else if learn {
		expected = r.entry.ReplyBytes()
	}
	b := outbox.NewBuffer(expected)
	b.Bytes = r.appendReply(b.Bytes, &out)
	if lent != nil && r.frame.Err == nil {
		b.Loans = lent.Loans
	}
	if learn && r.frame.Err == nil {
		r.entry.ObserveReply(b.Len())
	}
	r.observe()
	r.frame.Value = nil
	r.recycleResult(out.value, b)
	return b
}

// appendReply turns a result that cannot be encoded into a fault.
func (r *request) appendReply(dst []byte, out *outcome) []byte {
	f, port := &r.frame, r.link.port
	f.Kind, f.Value, f.Text, f.Err = agent.FrameResponse, out.value, out.text, clip.Error(out.err)
	if out.err != nil {
		f.Kind, f.Value = agent.FrameFault, nil
	}
	encoded, err := port.encode(r.encoder, dst, f, true)
	if err == nil {
		return encoded
	}
	f.Kind, f.Value, f.Err = agent.FrameFault, nil, clip.Error(errBadResult(err))
	encoded, err = port.encode(r.encoder, dst, f, false)
	if err != nil && r.link.channel != nil {
		r.link.send(disconnect{}) // nothing can be said to this client; at least it does not wait
	}
	return encoded
}

// observe counts a request whose reply is in its frame.
func (r *request) observe() {
	counts := r.method.counts
	if r.entry != nil {
		counts = r.entry.Metrics
	}
	var code agent.Code
	if r.frame.Err != nil {
		code = r.frame.Err.Code
	} else if result, ok := r.frame.Value.(*codecs.Result); ok && !result.OK {
		code = cmp.Or(result.Code, agent.CodeFailed)
	}
	counts.Observe(r.link.port.index, r.rt.env.Now()-r.arrived, code)
}

func errTimeout(timeout time.Duration) *agent.Error {
	return agent.Errorf(agent.CodeDeadlineExceeded, agent.ReasonTimeout, "no result within %v", timeout)
}

func errPanic(f *failure) *agent.Error {
	e := agent.Errorf(agent.CodeInternal, agent.ReasonPanic, "%.300v (a bug in the %s; the host's log has the stack)", fmt.Sprint(f.cause), f.part)
	e.Started = true
	return e
}

func errBadResult(err error) *agent.Error {
	if e, ok := errors.AsType[*agent.Error](err); ok {
		return e
	}
	e := agent.Errorf(agent.CodeInternal, agent.ReasonBadResult, "the action ran, but in its result %v", err)
	e.Started = true
	return e
}

var errWithdrawn = errors.New("the caller cancelled the request")

func errCancelled() *agent.Error {
	return agent.Errorf(agent.CodeCanceled, agent.ReasonCancelled, "%w", errWithdrawn)
}

// Withdrawn reports whether a fault answers the caller's own cancel, which some protocols must not answer.
func Withdrawn(e *agent.Error) bool { return errors.Is(e, errWithdrawn) }

// withStart returns a copy of e that says whether the action began.
func withStart(e *agent.Error, started bool) *agent.Error {
	out := *e
	out.Started = started
	if started {
		out.Message += "; the action had started, and may have taken effect"
	} else {
		out.Message += "; the action never started, and never will"
	}
	return &out
}
