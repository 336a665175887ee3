// Package envelope reads the members that surround an action's parameters. The parameters themselves are only passed
// over, since it takes the action to know their type.
package envelope

import (
	"cmp"
	"math"
	"time"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/value"
)

// BadRequest refuses a request whose own members are wrong.
func BadRequest(field, format string, args ...any) *agent.Error {
	e := agent.Errorf(agent.CodeInvalidArgument, agent.ReasonBadRequest, format, args...)
	e.Field = field
	return e
}

const callExample = `{"action":"name","params":{},"timeoutMs":1000}`

var actionKey, paramsKey = value.EncodeKey("action"), value.EncodeKey("params")

// DecodeCall reads the request of agent.call into call, whose Params then point into p.
func DecodeCall(p agent.Payload, nesting int, call *agent.Call) *agent.Error {
	_, refusal := decodeCall(p, nesting, call)
	return refusal
}

// decodeCall also returns where in p the parameters end, or 0 if there are none.
func decodeCall(p agent.Payload, nesting int, call *agent.Call) (paramsEnd int, refusal *agent.Error) {
	if value.KindOf(p) != value.Object {
		return 0, BadRequest("", "agent.call takes an object, such as %s", callExample)
	}
	r := callReader{Reader: value.NewReader(p, nesting)}
	r.Kind()
	r.read(call)
	if err := r.Close(); err != nil {
		return 0, agent.AsError(err)
	}
	return r.paramsEnd, r.refusal
}

type callReader struct {
	*value.Reader
	refusal   *agent.Error
	paramsEnd int
}

func (r *callReader) skipParams(call *agent.Call) {
	call.Params = r.Skip()
	r.paramsEnd = r.Offset()
}

// read reads a value of kind Object.
func (r *callReader) read(call *agent.Call) {
	l := r.Open()
	if r.NextKey(&l, &actionKey) && r.is(value.String, "action") { // nearly every call starts so
		call.Action = r.String()
	}
	if r.NextKey(&l, &paramsKey) {
		r.skipParams(call)
	}
	for r.Next(&l) {
		r.readMember(call)
	}
	if r.refusal == nil && call.Action == "" {
		r.refusal = BadRequest("action", "action is missing. Example: %s", callExample)
	}
}

// is reports whether the next value is of a kind, and passes over it if not. A null stands for no value.
func (r *callReader) is(kind value.Kind, field string) bool {
	got := r.Kind()
	if got == kind {
		return true
	}
	r.Skip()
	if got != value.Null && r.refusal == nil {
		r.refusal = BadRequest(field, "%s must be %s, not %s. Example: %s", field, kind, got, callExample)
	}
	return false
}

func (r *callReader) readMember(call *agent.Call) {
	switch string(r.Key()) {
	case "action":
		if r.is(value.String, "action") {
			call.Action = r.String()
		}
	case "params":
		r.skipParams(call)
	case "timeoutMs":
		if r.is(value.Numeric, "timeoutMs") {
			timeout, refusal := Timeout(r.Number().Float)
			call.Timeout, r.refusal = timeout, cmp.Or(refusal, r.refusal)
		}
	case "idempotencyKey":
		if r.is(value.String, "idempotencyKey") {
			call.IdempotencyKey = string(r.Text())
		}
	case "expectedRevision":
		if r.is(value.Numeric, "expectedRevision") {
			revision, ok := r.Number().Int64()
			call.ExpectedRevision = &revision
			if !ok {
				r.refusal = BadRequest("expectedRevision", "expectedRevision must be an integer")
			}
		}
	case "approvalToken":
		if r.is(value.String, "approvalToken") {
			call.ApprovalToken = string(r.Text())
		}
	case "traceparent":
		if r.is(value.String, "traceparent") {
			call.TraceParent = string(r.Text())
		}
	case "tracestate":
		if r.is(value.String, "tracestate") {
			call.TraceState = string(r.Text())
		}
	case "stream":
		call.Stream = r.is(value.Bool, "stream") && r.Bool()
	case "progress":
		call.Progress = r.is(value.Bool, "progress") && r.Bool()
	case "lenient":
		call.Lenient = r.is(value.Bool, "lenient") && r.Bool()
	case "faultDetail":
		call.FaultDetail = r.is(value.Bool, "faultDetail") && r.Bool()
	default:
		r.Skip()
	}
}

// Timeout converts a client's timeout in milliseconds.
func Timeout(milliseconds float64) (time.Duration, *agent.Error) {
	const maxTimeout = 10 * 365 * 24 * time.Hour // far from overflow, however it is added to the clock
	if !(milliseconds >= 0) {
		return 0, BadRequest("timeoutMs", "timeoutMs must be a number of milliseconds, or 0 for none")
	}
	return time.Duration(math.Ceil(math.Min(milliseconds*float64(time.Millisecond), float64(maxTimeout)))), nil
}
