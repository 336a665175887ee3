// Package ipc is the LocalIpc transport: length-prefixed MessagePack frames on a Unix socket, or on Windows a named
// pipe. The endpoint is private to the user, so it asks for no token.
package ipc

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"

	"github.com/agentsurface/agentsurface/actors"
	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/channels/internal/stream"
	"github.com/agentsurface/agentsurface/codecs"
	"github.com/agentsurface/agentsurface/document"
	"github.com/agentsurface/agentsurface/internal/dial"
	"github.com/agentsurface/agentsurface/internal/framed"
)

// DefaultAddress is where existing clients look first.
const DefaultAddress = "novolis-agent"

var instances atomic.Int64

// NewTransport listens at an address: a name, or a socket's absolute path. With orFree, it takes an address of its
// own if that one is in use.
func NewTransport(rt *actors.Runtime, address string, orFree bool) agent.Transport {
	bind := func() (net.Listener, error) {
		ln, err := listen(Endpoint(address))
		if err != nil && orFree {
			address = fmt.Sprintf("%s-%d-%d", address, os.Getpid(), instances.Add(1))
			ln, err = listen(Endpoint(address))
		}
		orFree = false
		return ln, err
	}
	return &stream.Transport{
		Listener: stream.NewListener(rt, document.IPC, bind), Scheme: document.IPCScheme,
		Open: func(conn net.Conn) agent.Channel { return NewChannel(rt, conn) },
	}
}

type channel struct {
	framed.Conn
	name string // the last one read: a connection tends to repeat it
	// widened says that the socket has its larger buffer.
	widened bool
}

// NewChannel returns the server's side of a connection.
func NewChannel(rt *actors.Runtime, conn net.Conn) agent.Channel {
	c := new(channel)
	c.Conn = framed.Conn{Framer: codecs.NewPrefixFramer(conn, rt.Limits(), rt.Budget()), Peer: conn, Decode: c.decode, Lingers: true}
	return c
}

// NewClient returns the client's side of a connection.
func NewClient(conn net.Conn) agent.Channel { return dial.IPCOn(conn) }

// Dial connects to an address.
func Dial(ctx context.Context, address string) (agent.Channel, error) { return dial.IPC(ctx, address) }

// Endpoint returns the socket's path for an address, or on Windows the pipe's name.
func Endpoint(address string) string { return dial.Endpoint(address) }

func (c *channel) Traits() agent.Traits {
	return agent.Traits{Encoding: agent.MessagePack, SharedEvents: true}
}

// A reply over largeWrite, such as a camera's frame, outgrows a socket's usual buffer, and the host would be woken
// for each part of it. TCP widens its own buffer to several times wideBuffer.
const largeWrite, wideBuffer = 256 << 10, 1 << 20

func (c *channel) Write(p []byte) error {
	c.widenFor(len(p))
	return c.Conn.Write(p)
}

// WriteParts lets the runtime send a large result without a copy.
func (c *channel) WriteParts(parts net.Buffers, size int) error {
	c.widenFor(size)
	switch c.Peer.(type) {
	case *net.UnixConn, *net.TCPConn: // WriteTo would also go around the Write of a type that embeds one
		_, err := parts.WriteTo(c.Peer)
		return err
	}
	for _, part := range parts {
		if err := c.Conn.Write(part); err != nil {
			return err
		}
	}
	return nil
}

func (c *channel) widenFor(size int) {
	if size > largeWrite && !c.widened {
		c.widened = true
		if socket, ok := c.Peer.(*net.UnixConn); ok {
			_ = socket.SetWriteBuffer(wideBuffer) // the usual one serves too
		}
	}
}

// maxNameBytes bounds the method's name, which a reply repeats.
const maxNameBytes = 256

func (c *channel) decode(frames []agent.Frame, m codecs.Message) ([]agent.Frame, error) {
	wire, refusal := codecs.ReadIPC(m.Payload)
	if m.Refusal != nil {
		refusal = m.Refusal
	}
	if kind, known := codecs.ParseKind(wire.Kind); refusal == nil && (!known || kind != agent.FrameRequest) {
		return frames, nil
	}
	if name := wire.Name[:min(len(wire.Name), maxNameBytes)]; c.name != string(name) {
		c.name = strings.ToValidUTF8(string(name), "\uFFFD")
	}
	f := agent.Frame{Kind: agent.FrameRequest, Sequence: wire.Sequence, Method: c.name, Payload: wire.Payload, Err: refusal}
	if m.Owned {
		f.Tag = codecs.Spare(m.Bytes)
	}
	return append(frames, f), nil
}

func (c *channel) Append(dst []byte, f *agent.Frame) ([]byte, error) {
	switch {
	case f.Kind == agent.FrameClose:
		return dst, nil
	case f.Kind == agent.FrameFault:
		out := agent.Frame{Kind: f.Kind, Sequence: f.Sequence, Method: f.Method, Value: f.Err}
		if !f.Call.FaultDetail {
			out.Value = &codecs.Fault{Sequence: f.Sequence, Message: f.Err.Error()}
		}
		return codecs.AppendIPC(dst, &out)
	case f.Kind == agent.FrameEvent && f.Method != agent.EventWatch: // its number is in its payload
		return codecs.AppendIPC(dst, &agent.Frame{Kind: f.Kind, Method: f.Method, Payload: f.Payload, Value: f.Value})
	}
	return codecs.AppendIPC(dst, f)
}
