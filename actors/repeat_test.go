package actors_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentsurface/agentsurface/actors"
	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/codecs"
	"github.com/agentsurface/agentsurface/document"
	"github.com/agentsurface/agentsurface/internal/value"
	"github.com/agentsurface/agentsurface/surface"
)

// A transcript is a caller that keeps its latest reply as text.
type transcript struct{ latest string }

func (*transcript) Append(dst []byte, f *agent.Frame) ([]byte, error) {
	if f.Err != nil {
		return fmt.Append(dst, f.Err.Code, f.Err.Reason, f.Err.Field, f.Err.Message), nil
	}
	return codecs.AppendContent(fmt.Append(dst, f.Call.Timeout, f.Text), agent.JSON, f)
}

func (c *transcript) Write(p []byte) error { c.latest = string(p); return nil }
func (*transcript) Gone() <-chan struct{}  { return nil }

func TestACallIsAnsweredAlikeWhateverCameBeforeIt(t *testing.T) {
	type flat struct {
		Name  string     `json:"name"`
		Point [2]float64 `json:"point,omitzero"`
	}
	type tree struct {
		Name string  `json:"name"`
		Kids []*tree `json:"kids,omitempty"`
	}
	def := surface.Define("echo")
	surface.Action(def, "flat", "Echoes", func(_ context.Context, in flat) (flat, error) { return in, nil }, surface.Quick())
	surface.Action(def, "tree", "Echoes", func(_ context.Context, in tree) (tree, error) { return in, nil }, surface.Quick())
	exchange := exchanger(t, def, actors.Config{Limits: agent.Limits{Nesting: 6}})
	ask := func(p agent.Payload) string { return exchange(agent.Frame{Method: agent.MethodCall, Payload: p}) }
	random, deep := rand.New(rand.NewPCG(1, 1)), strings.Repeat(`{"name":"a","kids":[`, 3)+strings.Repeat("]}", 3)
	for _, encoding := range []agent.Encoding{agent.JSON, agent.MessagePack} {
		for _, envelope := range []string{`{"action":"flat","params":%s}`, `{"action":"tree","params":%s}`, `{"x":{"name":"a"},"params":%s,"action":"flat","lenient":true}`} {
			call := func(params string) agent.Payload {
				p := agent.Payload{Bytes: fmt.Appendf(nil, envelope, params)}
				if encoding == agent.MessagePack {
					p.Bytes, _ = value.Convert(nil, encoding, p)
				}
				return agent.Payload{Bytes: p.Bytes, Encoding: encoding}
			}
			calls := []agent.Payload{call(`{"name":"b","point":[1.5,2]}`), call(`{"name":"b"},"timeoutMs":9000`), call(deep), call(`{"name":"b","other":` + deep + `}`), call("null"), call("{}")}
			for range 1500 {
				damaged := calls[random.IntN(3)]
				at, other := random.IntN(len(damaged.Bytes)), damaged.Bytes[random.IntN(len(damaged.Bytes))]
				damaged.Bytes = slices.Replace(bytes.Clone(damaged.Bytes), at, at+random.IntN(2), []byte{other}[:random.IntN(2)]...)
				calls = append(calls, damaged)
			}
			for _, p := range calls {
				ask(agent.Payload{Bytes: []byte(`{"action":"none"}`)})
				want := ask(p)
				if first := ask(call(`{"name":"a"}`)); first != `0s{"name":"a"}` {
					t.Fatal(first)
				}
				if got := ask(p); got != want {
					t.Fatalf("%q gives %s after a like call, and otherwise %s", p.Bytes, got, want)
				}
			}
		}
	}
}

// exchanger returns a function that has one connection actor answer each frame.
func exchanger(t *testing.T, host agent.Host, config actors.Config) func(agent.Frame) string {
	rt, err := actors.New(t.Context(), host, config)
	if err == nil {
		err = rt.Start(document.Site{}, func(document.Announcement) {})
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = rt.Close() })
	return func(f agent.Frame) string {
		var c transcript
		rt.Port("test").Exchange([]agent.Frame{f}, &c)
		return c.latest
	}
}

func callFrame(text string) agent.Frame {
	return agent.Frame{Method: agent.MethodCall, Payload: agent.Payload{Bytes: []byte(text)}}
}

func TestOptionsThatAChannelSetsStayWithTheirCall(t *testing.T) {
	def := surface.Define("guarded")
	surface.Action(def, "wipe", "Wipes", func(context.Context, none) (string, error) { return "wiped", nil }, surface.NeedsApproval())
	ask, plain := exchanger(t, def, actors.Config{}), callFrame(`{"action":"wipe","params":{}}`)
	approved := plain
	approved.Call.ApprovalToken = "yes"
	for _, f := range []agent.Frame{approved, plain, plain, approved, approved, plain} {
		if got := ask(f); strings.Contains(got, "wiped") != (f.Call.ApprovalToken != "") {
			t.Errorf("with the token %q: %s", f.Call.ApprovalToken, got)
		}
	}
}

var validations atomic.Int64

type validated struct{}

func (validated) Validate() error { validations.Add(1); return nil }

func TestAValidateMethodRunsOnceForACall(t *testing.T) {
	def := surface.Define("validating")
	surface.Action(def, "check", "Checks", func(context.Context, validated) (none, error) { return none{}, nil })
	ask := exchanger(t, def, actors.Config{})
	for _, params := range []string{`{}`, `{"unknown":1}`, `{}`, `{},"timeoutMs":9000`} {
		validations.Store(0)
		if got := ask(callFrame(`{"action":"check","params":` + params + `}`)); validations.Load() != 1 {
			t.Errorf("%s is validated %d times: %s", params, validations.Load(), got)
		}
	}
}

// A forgiving host gives its actions no parameters, whatever was sent.
type forgiving struct{ *surface.Definition }

func (h forgiving) Actions() []agent.Action {
	actions := h.Definition.Actions()
	bind := actions[0].Bind
	actions[0].Bind = func(agent.Payload, bool) (agent.Input, error) { return bind(agent.Payload{}, false) }
	return actions
}

func TestAHostsOwnBindIsNotTrustedToFindTheEndOfTheParameters(t *testing.T) {
	def := surface.Define("forgiving")
	surface.Action(def, "run", "Runs", func(context.Context, none) (string, error) { return "ran", nil })
	ask := exchanger(t, forgiving{def}, actors.Config{})
	for _, params := range []string{`{},"timeoutMs":9000`, `{[`} {
		f := callFrame(`{"action":"run","params":` + params + `}`)
		want := ask(f)
		ask(callFrame(`{"action":"run","params":{}}`))
		if got := ask(f); got != want {
			t.Errorf("%s gives %s after a like call, and otherwise %s", params, got, want)
		}
	}
}
