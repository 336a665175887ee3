package actors

// The retry table makes calls that share an idempotency key apply once, over any transports. A key is claimed when
// its action starts, so a call that expired in a queue leaves no trace.

import (
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/codecs"
)

const (
	// A key is remembered for keyLife, which outlasts any sensible retry policy, unless mostKeys newer ones push it out.
	keyLife  = 15 * time.Minute
	mostKeys = 1 << 16
	// mostKept bounds the results. Past it the oldest are dropped, and their keys still refuse to run again.
	mostKept = 32 << 20
)

type attempt struct {
	key         string
	fingerprint [sha256.Size]byte
	finished    time.Duration
	done        bool
	outcome     outcome
	bytes       int
	waiters     []*request
}

type retryTable struct {
	mu       sync.Mutex
	byKey    map[string]*attempt
	finished []*attempt // oldest first
	stripped int        // how many of those have lost their results
	bytes    int
}

// fingerprint identifies a call by its action and its decoded parameters, whatever encoding they came in.
func fingerprint(cmd *agent.Command) [sha256.Size]byte {
	var params any
	if cmd.Input != nil {
		params = cmd.Input.Params()
	} else {
		_ = codecs.Decode(agent.Payload{Bytes: cmd.Arguments}, &params) // it has been checked
	}
	text, _ := codecs.Append([]byte(cmd.ActionID+"\x00"), agent.JSON, params) // if it fails, the action alone counts
	return sha256.Sum256(text)
}

func (t *retryTable) once(r *request) outcome {
	mine := &attempt{key: r.frame.Call.IdempotencyKey, fingerprint: fingerprint(&r.command)}
	if out, first := t.claim(r, mine); !first {
		return out
	}
	out := outcome{err: &agent.Error{
		Code: agent.CodeInternal, Reason: agent.ReasonPanic, Started: true,
		Message: "the first call with this key panicked, and may have taken effect",
	}}
	keep := true
	defer func() { t.resolve(r.rt, mine, out, keep) }()
	if refusal := r.guard(); refusal != nil {
		out, keep = outcome{err: refusal}, false
		return out
	}
	result, refusal, _ := r.execute()
	if refusal != nil { // some refusals mean "not now", and have done nothing
		out, keep = outcome{err: refusal}, refusal.Started || !slices.Contains([]agent.Code{
			agent.CodeUnavailable, agent.CodeResourceExhausted, agent.CodeFailedPrecondition,
		}, refusal.Code)
		return out
	}
	data, err := codecs.Encode(agent.MessagePack, result.Data) // which, unlike JSON, tells bytes from text
	if err != nil {
		out = outcome{err: errBadResult(err)}
	} else {
		out = outcome{value: data, text: codecs.Prose(result.Message, result.Data)}
		mine.bytes = len(data.Bytes) + len(out.text)
	}
	return out
}

// claim registers an attempt, unless its key has one, whose outcome r then shares.
func (t *retryTable) claim(r *request, mine *attempt) (out outcome, first bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.trim(r.rt.now())
	switch earlier := t.byKey[mine.key]; {
	case earlier == nil:
		if t.byKey == nil {
			t.byKey = map[string]*attempt{}
		}
		t.byKey[mine.key] = mine
		return out, true
	case earlier.fingerprint != mine.fingerprint:
		return outcome{err: agent.Errorf(agent.CodeInvalidArgument, agent.ReasonKeyReused,
			"that idempotencyKey was used for another action or other parameters; use a new key for each new request")}, false
	case earlier.done:
		return earlier.outcome, false
	case r.place == atOnce: // it was called from inside an ordinary action, which cannot wait
		return outcome{err: agent.Errorf(agent.CodeFailedPrecondition, agent.ReasonKeyReused, "the call with that key is still running")}, false
	default:
		gone := func(w *request) bool { return w.state.Load() == answered }
		earlier.waiters = append(slices.DeleteFunc(earlier.waiters, gone), r)
		return outcome{later: true}, false
	}
}

func (t *retryTable) resolve(rt *Runtime, a *attempt, out outcome, keep bool) {
	t.mu.Lock()
	waiters := a.waiters
	a.done, a.outcome, a.waiters, a.finished = true, out, nil, rt.now()
	if keep {
		t.finished, t.bytes = append(t.finished, a), t.bytes+a.bytes
	} else {
		delete(t.byKey, a.key)
	}
	t.mu.Unlock()
	for _, w := range waiters {
		w.finish(out, false)
	}
}

func (t *retryTable) trim(now time.Duration) {
	for len(t.finished) > 0 && (len(t.finished) >= mostKeys || now-t.finished[0].finished > keyLife) {
		delete(t.byKey, t.finished[0].key)
		t.bytes -= t.finished[0].bytes
		t.finished[0] = nil
		t.finished, t.stripped = t.finished[1:], max(t.stripped-1, 0)
	}
	for ; t.bytes > mostKept; t.stripped++ {
		if a := t.finished[t.stripped]; a.bytes > 0 {
			t.bytes, a.bytes = t.bytes-a.bytes, 0
			a.outcome = outcome{err: &agent.Error{
				Code: agent.CodeResourceExhausted, Reason: agent.ReasonTooLarge, Started: true,
				Message: "the call with this key succeeded, but its result is no longer kept",
			}}
		}
	}
}
