package envelope

import (
	"bytes"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/value"
)

// A Memo remembers the bytes around the parameters of a call. A client tends to repeat them, and its parameters
// are then found without being passed over.
type Memo struct {
	before, after []byte
	encoding      agent.Encoding
	call          agent.Call
}

// maxMemoBytes is far more than an action's name and options take.
const maxMemoBytes = 512

// DecodeCall is like the function, and remembers a call that it accepts.
func (m *Memo) DecodeCall(p agent.Payload, nesting int, call *agent.Call) *agent.Error {
	end, refusal := decodeCall(p, nesting, call)
	m.before = m.before[:0]
	if size := len(call.Params.Bytes); refusal == nil && end > 0 && len(p.Bytes)-size <= maxMemoBytes {
		m.before, m.after = append(m.before, p.Bytes[:end-size]...), append(m.after[:0], p.Bytes[end:]...)
		m.encoding, m.call = p.Encoding, *call
		m.call.Params = agent.Payload{}
	}
	return refusal
}

// Guess sets call, if p starts and ends as the remembered one did. The guess is right if call.Params then
// proves to be one well-formed value, nested less deeply than the limit.
func (m *Memo) Guess(p agent.Payload, call *agent.Call) bool {
	start, end := len(m.before), len(p.Bytes)-len(m.after)
	if start == 0 || start >= end || p.Encoding != m.encoding || !bytes.HasPrefix(p.Bytes, m.before) || !bytes.HasSuffix(p.Bytes, m.after) {
		return false
	}
	p.Bytes = p.Bytes[start:end:end]
	if value.KindOf(p) != value.Object {
		return false
	}
	*call = m.call
	call.Params = p
	return true
}

// IsZero reports whether nothing is set in a call, as a Memo needs.
func IsZero(c *agent.Call) bool {
	texts := len(c.Action) + len(c.Params.Bytes) + len(c.IdempotencyKey) + len(c.ApprovalToken) + len(c.TraceParent) + len(c.TraceState)
	return texts == 0 && c.Timeout == 0 && c.ExpectedRevision == nil && c.Answers == nil && !c.Progress && !c.Lenient && !c.FaultDetail && !c.Stream
}
