package actors

// What it takes for one action's call to be passed on to another, in this process or elsewhere.

import (
	"bytes"
	"context"

	"github.com/agentsurface/agentsurface/agent"
)

// CallOf returns the call as it was sent, given the context that Config.Execute received.
func CallOf(ctx context.Context) (call agent.Call) {
	if r, ok := ctx.(*request); ok {
		call = r.frame.Call
	}
	return call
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

// fromAction reports whether an action made the request. Its caller holds a worker already, so it runs on a goroutine
// of its own: if it queued for the pool, a pool full of such callers would wait for ever.
func (r *request) fromAction() bool {
	return r.values != nil && r.values.Value(agent.ScopeKey{}) != nil
}
