// Package jsonl is the transport of JSON lines, on TCP or on standard input and output. A request is
// {id, method, ...members}; a reply is {id, ok, result} or {id, ok, error}; an event is {eventName, payload}.
// A line that cannot be read costs that line alone.
package jsonl

import (
	"cmp"
	"context"
	"io"
	"net"
	"strings"

	"github.com/agentsurface/agentsurface/actors"
	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/channels"
	"github.com/agentsurface/agentsurface/channels/internal/stream"
	"github.com/agentsurface/agentsurface/codecs"
	"github.com/agentsurface/agentsurface/document"
	"github.com/agentsurface/agentsurface/internal/value"
)

// NewTCP serves JSON lines at a network address.
func NewTCP(rt *actors.Runtime, at channels.Address) agent.Transport {
	return &stream.Transport{Listener: stream.NewTCP(rt, document.TCP, at), Scheme: "tcp://", Open: func(conn net.Conn) agent.Channel {
		return newServer(rt, conn, conn, agent.Traits{NeedsToken: true, SharedEvents: true})
	}}
}

// NewStdio serves JSON lines on one pair of pipes. It calls ended once the input has ended and is answered.
func NewStdio(rt *actors.Runtime, in io.Reader, out io.Writer, ended func()) agent.Transport {
	return &stream.Pipes{TransportName: document.Stdio, In: in, Out: out, Ended: ended, Open: func(in io.Reader, out io.WriteCloser) agent.Channel {
		return newServer(rt, in, out, agent.Traits{Patient: true})
	}}
}

type server struct {
	stream.Conn
	doorman stream.Doorman
	nesting int
	traits  agent.Traits
}

func newServer(rt *actors.Runtime, in io.Reader, out io.WriteCloser, traits agent.Traits) *server {
	s := &server{nesting: rt.Limits().Nesting, traits: traits}
	s.Conn = stream.Conn{Framer: codecs.NewLineFramer(in, rt.Limits(), rt.Budget()), Peer: out, Decode: s.decode, Lingers: true}
	return s
}

func (s *server) Traits() agent.Traits { return s.traits }

func (s *server) decode(frames []agent.Frame, m codecs.Message) ([]agent.Frame, error) {
	if err := s.doorman.Check(m); err != nil && s.traits.NeedsToken {
		return frames, err
	}
	if m.Bytes = stream.Trim(m.Bytes); len(m.Bytes) == 0 || m.Bytes[0] == '#' {
		return frames, nil
	}
	var e codecs.Envelope
	f := agent.Frame{Flat: true, Payload: m.Payload, Err: cmp.Or(m.Refusal, e.Read(m.Payload, s.nesting, "id"))}
	if f.Method = e.Method; !codecs.SetID(&f, e.ID) && f.Err == nil {
		f.Err = agent.Errorf(agent.CodeInvalidArgument, agent.ReasonInvalidMessage, "id must be a number or a string")
	}
	return append(frames, f), nil
}

func (s *server) Append(dst []byte, f *agent.Frame) (out []byte, err error) {
	switch f.Kind {
	case agent.FrameEvent:
		dst = append(value.AppendQuoted(append(dst, `{"eventName":`...), f.Method), `,"payload":`...)
	case agent.FrameResponse:
		dst = append(codecs.AppendID(append(dst, `{"id":`...), f), `,"ok":true,"result":`...)
	case agent.FrameFault:
		dst, err = splice(codecs.AppendID(append(dst, `{"id":`...), f), &agent.Frame{Value: codecs.NewFailure(f.Err)})
		return append(dst, '\n'), err
	default:
		return dst, nil
	}
	dst, err = codecs.AppendContent(dst, agent.JSON, f)
	return append(dst, "}\n"...), err
}

// splice ends an open object with the members of a frame's content.
func splice(dst []byte, f *agent.Frame) ([]byte, error) {
	start := len(dst)
	dst, err := codecs.AppendContent(dst, agent.JSON, f)
	if err != nil || dst[start] != '{' || dst[start+1] == '}' {
		return append(dst[:start], '}'), err
	}
	dst[start] = ','
	return dst, nil
}

type client struct{ stream.Conn }

// Dial connects to host:port.
func Dial(ctx context.Context, address string) (agent.Channel, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return NewClient(conn, conn), nil
}

// NewClient returns the client's side of a connection, such as the pipes of a child process.
func NewClient(in io.Reader, out io.WriteCloser) agent.Channel {
	return &client{stream.Conn{Framer: codecs.NewLineFramer(in, stream.ClientLimits, nil), Peer: out, Decode: decodeReply}}
}

func (*client) Traits() agent.Traits { return agent.Traits{} }

func (*client) Append(dst []byte, f *agent.Frame) (out []byte, err error) {
	dst = value.AppendQuoted(append(codecs.AppendID(append(dst, `{"id":`...), f), `,"method":`...), f.Method)
	if strings.HasPrefix(f.Method, "agent.") {
		dst, err = splice(dst, f)
		return append(dst, '\n'), err
	}
	dst, err = codecs.AppendContent(append(dst, `,"params":`...), agent.JSON, f)
	return append(dst, "}\n"...), err
}

func decodeReply(frames []agent.Frame, m codecs.Message) ([]agent.Frame, error) {
	var e codecs.Envelope
	f, err := stream.ReadReply(m, &e)
	if err != nil {
		return frames, err
	}
	if e.Method != "" {
		f.Kind, f.Method, f.Payload = agent.FrameEvent, e.Method, e.Payload
	} else if len(e.Error.Bytes) > 0 {
		var failure codecs.Failure
		if err := codecs.Decode(m.Payload, &failure); err != nil {
			return frames, err
		}
		f.Kind, f.Err = agent.FrameFault, failure.Err()
	}
	return append(frames, f), nil
}
