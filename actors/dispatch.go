package actors

// From a frame to a request. On arrival it is matched to its method, and its parameters are decoded and validated, in
// the connection actor: the host sees only requests that are fit to run, and never the wire's bytes.

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/agentsurface/agentsurface/actors/internal/catalog"
	"github.com/agentsurface/agentsurface/actors/internal/metrics"
	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/codecs"
	"github.com/agentsurface/agentsurface/internal/arguments"
	"github.com/agentsurface/agentsurface/internal/callctx"
	"github.com/agentsurface/agentsurface/internal/clip"
	"github.com/agentsurface/agentsurface/internal/envelope"
	"github.com/agentsurface/agentsurface/internal/value"
)

type method struct {
	name  string
	place place
	// read decodes the parameters. Nil means that there are none.
	read func(c *connection, r *request, payload agent.Payload) *agent.Error
	// A method is performed by run, or by answer if it needs the connection's state.
	run    func(r *request) outcome
	answer func(c *connection, r *request) outcome
	// wordsRefusal lets run word a refusal that was decided on arrival.
	wordsRefusal bool
	// urgent requests pass every queue, and need no credit.
	urgent bool
	counts *metrics.Action
}

type methodTable struct {
	catalog.Methods[method]
	call    *method
	own     *method // stands for each of the application's own
	unknown *method
}

func newMethodTable(sessionAliases bool, counts *metrics.Registry) methodTable {
	byName := map[string]*method{}
	for _, m := range []*method{
		{name: agent.MethodHello, run: runHello},
		{name: agent.MethodSnapshot, run: runSnapshot, place: onHost},
		{name: agent.MethodActions, run: runActions, place: onHost},
		{name: agent.MethodCommand, read: readCommand, run: runCommand, wordsRefusal: true},
		{name: agent.MethodContinue, run: runContinue, place: onHost},
		{name: agent.MethodSubscribe, read: readSubscribe, answer: answerSubscribe},
		{name: agent.MethodWatch, read: readWatch, answer: answerWatch},
		{name: agent.MethodWatchNext, read: readParams[codecs.NextRequest], place: onBus},
		{name: agent.MethodUnwatch, read: readParams[codecs.NextRequest], answer: answerUnwatch},
		{name: agent.MethodCall, read: readCall, run: runCall, wordsRefusal: true},
		{name: agent.MethodCancel, read: readCancel, answer: answerCancel, urgent: true},
		{name: agent.MethodAuth, read: readAuth, run: acknowledge},
		{name: agent.MethodDocument, run: runDocument},
	} {
		m.counts = counts.Method(m.name)
		byName[m.name] = m
	}
	unknown := counts.Method("unknown")
	return methodTable{
		Methods: catalog.NewMethods(byName, sessionAliases), call: byName[agent.MethodCall],
		own:     &method{name: "method", read: readOwn, run: runCall, wordsRefusal: true, counts: unknown},
		unknown: &method{name: "unknown", counts: unknown},
	}
}

func (rt *Runtime) findMethod(name string) *method {
	if name == agent.MethodCall {
		return rt.methods.call
	}
	if m := rt.methods.Find(name); m != nil {
		return m
	}
	if e := rt.currentCatalog().Find(strings.TrimSpace(name)); e != nil && e.Exposure == agent.AsMethod {
		return rt.methods.own
	}
	return rt.methods.unknown
}

// prepare turns a frame into a request that no longer needs the frame's bytes.
func (c *connection) prepare(f *agent.Frame, ctx *callctx.Context) *request {
	rt := c.rt
	r := spareRequests.Get().(*request)
	r.rt, r.link, r.ctx, r.encoder, r.arrived = rt, c.link, ctx, c.encoder, c.batch.arrived
	r.frame = *f
	r.method = rt.findMethod(f.Method)
	r.size = requestBytes + max(len(f.Payload.Bytes), len(f.Call.Params.Bytes))
	r.place, r.ordered = r.method.place, !f.Unordered && r.method != rt.methods.call && !r.method.urgent
	r.refusal = c.check(r)
	if r.refusal != nil {
		r.frame.Method = clip.Name(f.Method) // which some protocols repeat
		// A connection has one guess.
		c.inputEnded = c.inputEnded || r.refusal.Code == agent.CodeUnauthenticated || !c.trusted && r.method.name == agent.MethodAuth
		if !r.guarded() {
			r.place = atOnce
		}
	}
	r.progress = r.entry != nil && (r.frame.Call.Progress || c.subscribed && r.method == rt.methods.call && len(f.Payload.Bytes) > 0)
	r.frame.Payload, r.frame.Call.Params = agent.Payload{}, r.keptParams()
	timeout := r.frame.Call.Timeout
	if r.frame.Call.IdempotencyKey != "" { // it outlives its deadline
		timeout = 0
	}
	ctx.Init(&rt.env, r.arrived, timeout, c.details(r))
	ctx.SetOrigin(c.originFor(&r.frame.Call))
	if rt.config.Guard != nil {
		c.permit(r)
	}
	return r
}

// check decodes a request's parameters, or returns why it is refused.
func (c *connection) check(r *request) *agent.Error {
	switch rt := c.rt; {
	case r.frame.Err != nil:
		return r.frame.Err
	case !c.trusted && r.method.name != agent.MethodAuth:
		return errUnauthenticated()
	case rt.phase.Load() != serving && !r.method.urgent && !inRunningAction(c.values):
		return withStart(errClosing(), false)
	case r.method == rt.methods.unknown:
		return agent.Errorf(agent.CodeUnknownMethod, agent.ReasonUnknownMethod,
			"Unknown method '%.80s'. The methods are %s", r.frame.Method, strings.Join(rt.Document().Capabilities, ", "))
	}
	return c.read(r, r.frame.Payload)
}

// details returns what the request's context needs beyond that of a plain call.
func (c *connection) details(r *request) *callctx.Details {
	r.owner = c.values != nil || c.rt.config.Execute != nil || r.command.CorrelationID != "" || r.frame.Call.Answers != nil
	r.relayed = c.values != nil && c.values.Value(agent.ScopeKey{}) != nil && callctx.From(c.values) == nil
	switch {
	case r.owner:
		return &callctx.Details{Owner: r, CorrelationID: r.command.CorrelationID, Values: c.values}
	case r.progress:
		return &c.progressOnly
	}
	return nil
}

// keptParams returns the parameters' bytes if Config.Execute may want them. Encoding the decoded value again would
// not do: an explicit zero could be left out, and so become the default.
func (r *request) keptParams() agent.Payload {
	params := r.frame.Call.Params
	if r.rt.config.Execute == nil || r.entry == nil {
		return agent.Payload{}
	}
	if !params.Owned {
		params.Bytes, params.Owned = bytes.Clone(params.Bytes), true
	}
	return params
}

func (c *connection) read(r *request, payload agent.Payload) (refusal *agent.Error) {
	defer func() { // a Bind function, or a parameter's own UnmarshalJSON, is the application's code
		if cause := recover(); cause != nil {
			f := newFailure("codec", cause)
			r.rt.report(f)
			refusal = errPanic(f)
			refusal.Started = false
		}
	}()
	if payload.Encoding == agent.MessagePack && !r.frame.Parsed && r.method != r.rt.methods.call {
		if refusal := r.readSlot(payload); refusal != nil {
			return refusal
		}
	}
	if r.method.read == nil {
		return nil
	}
	return r.method.read(c, r, payload)
}

// readSlot checks a MessagePack payload, and takes the sequence number that a positional one starts with.
func (r *request) readSlot(payload agent.Payload) *agent.Error {
	if err := value.Check(payload, r.rt.limits.Nesting); err != nil {
		return agent.AsError(err)
	}
	if r.method == r.rt.methods.own || value.KindOf(payload) == value.Object {
		return nil
	}
	var empty codecs.Empty
	if value.KindOf(payload) != value.Array || codecs.Decode(payload, &empty) != nil && r.method.name != agent.MethodAuth {
		return agent.Errorf(agent.CodeInvalidArgument, agent.ReasonInvalidMessage,
			"the payload of %s must be an array that starts with a sequence number", r.method.name)
	}
	r.slot = empty.Sequence
	return nil
}

// ownParams returns a method's parameters, which on a flat transport may sit beside the method's name or in "params".
func (r *request) ownParams(payload agent.Payload) agent.Payload {
	if r.frame.Flat {
		if inner := value.Member(payload, "params"); value.KindOf(inner) == value.Object {
			return inner
		}
	}
	return payload
}

func readParams[T any](_ *connection, r *request, payload agent.Payload) *agent.Error {
	params := new(T)
	r.params = params
	if r.method.name == agent.MethodSubscribe && value.KindOf(payload) != value.Object || len(payload.Bytes) == 0 {
		return nil
	}
	if err := codecs.Decode(r.ownParams(payload), params); err != nil {
		return agent.Errorf(agent.CodeInvalidArgument, agent.ReasonBadRequest, "in the request of %s, %v", r.method.name, err)
	}
	return nil
}

func readCall(c *connection, r *request, payload agent.Payload) *agent.Error {
	call, nesting := &r.frame.Call, r.rt.limits.Nesting
	switch {
	case r.frame.Parsed:
		return c.bindCall(r)
	case r.frame.Flat:
		refusal := codecs.DecodeCall(payload, nesting, call)
		if nested := call.Params; refusal != nil && call.Action == "" && len(nested.Bytes) > 0 {
			call.Params = agent.Payload{}
			refusal = codecs.DecodeCall(nested, nesting, call)
		}
		if refusal != nil {
			return refusal
		}
		return c.bindCall(r)
	case !envelope.IsZero(call): // its channel has set options, which belong to this call alone
		if refusal := codecs.DecodeCall(payload, nesting, call); refusal != nil {
			return refusal
		}
		return c.bindCall(r)
	case c.repeatsCall(r, payload):
		return nil
	}
	if c.memo == nil {
		c.memo = new(envelope.Memo)
	}
	c.memoEntry = nil
	if refusal := c.memo.DecodeCall(payload, nesting, call); refusal != nil {
		return refusal
	}
	refusal := c.bindCall(r)
	if input, ok := r.command.Input.(arguments.Verifier); ok && refusal == nil && r.warnings == nil && input.Nesting(&r.entry.Action) < nesting {
		c.memoEntry = r.entry
	}
	return refusal
}

// repeatsCall reads, in one pass, a right call that differs from the one before only in its parameters. For any
// other it reports false, and leaves the request to be read the general way.
func (c *connection) repeatsCall(r *request, payload agent.Payload) bool {
	call := &r.frame.Call
	if c.memoEntry == nil || c.memoEntry != c.lastEntry || c.lastCatalog != r.rt.currentCatalog() || !c.memo.Guess(payload, call) {
		return false
	}
	if r.entry = c.memoEntry; r.bind() == nil && r.warnings == nil {
		return true
	}
	*call, r.command, r.entry, r.warnings = agent.Call{}, agent.Command{}, nil, nil
	r.place, r.ordering, r.finishesLater = r.method.place, nil, false
	return false
}

// bindCall finds the action of a call whose envelope has been read, and binds its parameters.
func (c *connection) bindCall(r *request) *agent.Error {
	call, actions := &r.frame.Call, r.rt.currentCatalog()
	if c.lastCatalog != actions || c.lastEntry == nil || c.lastEntry.ID != call.Action {
		c.lastCatalog, c.lastEntry = actions, actions.Find(call.Action)
	}
	r.entry = c.lastEntry
	if r.entry == nil {
		return actions.Unknown(call.Action)
	}
	return cmp.Or(codecs.CheckKey(call.IdempotencyKey), r.bind())
}

func readOwn(_ *connection, r *request, payload agent.Payload) *agent.Error {
	if r.frame.Flat {
		payload = value.Member(payload, "params")
	}
	actions := r.rt.currentCatalog()
	r.frame.Call.Params, r.entry = payload, actions.Find(strings.TrimSpace(r.frame.Method))
	if r.entry == nil {
		return actions.Unknown(r.frame.Method)
	}
	return r.bind()
}

func readCommand(_ *connection, r *request, payload agent.Payload) (refusal *agent.Error) {
	r.command, r.frame.Call, refusal = codecs.DecodeCommand(payload)
	if refusal != nil {
		return refusal
	}
	r.params = &r.command // it was readable, so from here on a refusal is a result
	actions := r.rt.currentCatalog()
	r.entry = actions.Find(r.command.ActionID)
	if r.entry != nil {
		return r.bind()
	}
	// An id that is not listed still reaches the host, as existing clients expect.
	r.command.Arguments, r.command.ApprovalToken, r.place = r.frame.Call.Params.Bytes, r.frame.Call.ApprovalToken, onHost
	if r.rt.config.ReadOnly {
		return actions.Unknown(r.command.ActionID)
	}
	return nil
}

// bind decodes the action's parameters, and chooses where it runs.
func (r *request) bind() *agent.Error {
	e, call := r.entry, &r.frame.Call
	r.command.ActionID, r.command.ApprovalToken = e.ID, call.ApprovalToken
	switch {
	case e.OrderBy != nil:
		r.place = onKey
	case e.Mode == agent.Ordinary || call.ExpectedRevision != nil: // nothing ordinary may come between check and action
		r.place = onHost
	case e.Mode == agent.Quick && call.IdempotencyKey == "" && !e.Streams:
		r.place = onInline
	default:
		r.place = onPool
	}
	r.finishesLater = e.Streams || e.Copied && (r.place == onHost || r.place == onKey)
	if r.rt.config.ReadOnly && e.Safety != agent.Read {
		return errReadOnly(e.ID)
	}
	if r.place == onKey && call.ExpectedRevision != nil {
		return agent.Errorf(agent.CodeFailedPrecondition, "",
			"%s runs in the order of its key, beside other actions, so expectedRevision cannot guard it; leave it out", e.ID)
	}
	var refusal *agent.Error
	r.warnings, refusal = e.Binder.Bind(&r.command, call.Params, call.Lenient)
	if r.place == onKey && refusal == nil {
		r.ordering = &ordering{key: e.OrderBy(r.command)}
	}
	return refusal
}

func errReadOnly(what string) *agent.Error {
	return agent.Errorf(agent.CodePermissionDenied, agent.ReasonReadOnly,
		"%s may change things, and this surface is read-only; only actions of safety class read can run", what)
}

// argument returns a method's one parameter: the named member, or the last slot of an array.
func (r *request) argument(payload agent.Payload, name string) agent.Payload {
	var slots []agent.Payload
	if value.KindOf(payload) == value.Array && len(payload.Bytes) < smallMessage && codecs.Decode(payload, &slots) == nil && len(slots) > 0 {
		return slots[len(slots)-1]
	}
	return value.Member(r.ownParams(payload), name)
}

func readAuth(c *connection, r *request, payload agent.Payload) *agent.Error {
	token, _ := value.StringOf(r.argument(payload, "token"))
	return c.authenticate(token)
}

func readCancel(_ *connection, r *request, payload agent.Payload) *agent.Error {
	if r.frame.Parsed { // the frame bears the id of what it cancels
		r.params = &agent.Frame{Sequence: r.frame.Sequence, ID: r.frame.ID}
		return nil
	}
	target := new(agent.Frame)
	r.params = target
	id, err := value.Convert(nil, agent.JSON, r.argument(payload, "sequence"))
	if err != nil || !codecs.SetID(target, agent.Payload{Bytes: id}) || target.ID == "null" {
		return agent.Errorf(agent.CodeInvalidArgument, agent.ReasonBadRequest, `agent.cancel takes the request's number, as in {"sequence":7}`)
	}
	return nil
}
