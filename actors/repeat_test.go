package actors_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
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
	rt, err := actors.New(t.Context(), def, actors.Config{Limits: agent.Limits{Nesting: 6}})
	if err == nil {
		err = rt.Start(document.Site{}, func(document.Announcement) {})
	}
	if err != nil {
		t.Fatal(err)
	}
	defer rt.Close()
	ask := func(p agent.Payload) string {
		var c transcript
		rt.Port("test").Exchange([]agent.Frame{{Method: agent.MethodCall, Payload: p}}, &c)
		return c.latest
	}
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
