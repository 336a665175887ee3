//go:build linux

package main

// The bare transports: our handler, validation and codecs, with no actor, limit, access check, metric or supervision
// around them. Each reuses its buffers, and writes the replies to one read together.

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"net"
	"time"

	"github.com/fasthttp/websocket"
	"github.com/valyala/fasthttp"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/codecs"
	"github.com/agentsurface/agentsurface/surface"
)

var limits = agent.Limits{}.WithDefaults()

// A handler runs a definition's actions directly.
type handler struct {
	def     *surface.Definition
	actions map[string]*agent.Action
}

func newHandler(def *surface.Definition) *handler {
	h := &handler{def, map[string]*agent.Action{}}
	for _, a := range def.Actions() {
		h.actions[a.ID] = &a
	}
	return h
}

func (h *handler) run(a *agent.Action, params agent.Payload) (any, error) {
	if a == nil {
		return nil, errors.New("there is no such action")
	}
	input, err := a.Bind(params, false)
	if err != nil {
		return nil, err
	}
	result, err := h.def.Execute(context.Background(), agent.Command{ActionID: a.ID, Input: input})
	return result.Data, err
}

// call performs the request of agent.call.
func (h *handler) call(request agent.Payload) (any, error) {
	var call agent.Call
	if refusal := codecs.DecodeCall(request, limits.Nesting, &call); refusal != nil {
		return nil, refusal
	}
	return h.run(h.actions[call.Action], call.Params)
}

func bareHTTP(def *surface.Definition, _ string) error {
	ln, err := net.Listen("tcp", loopback)
	if err != nil {
		return err
	}
	h := newHandler(def)
	server := &fasthttp.Server{NoDefaultServerHeader: true, Handler: func(ctx *fasthttp.RequestCtx) {
		result, err := h.run(h.actions[string(bytes.TrimPrefix(ctx.Path(), []byte("/agent/actions/")))], agent.Payload{Bytes: ctx.PostBody()})
		if err == nil {
			var body []byte
			body, err = codecs.Append(ctx.Response.SwapBody(nil)[:0], agent.JSON, result)
			ctx.Response.SwapBody(body)
			ctx.SetContentType("application/json; charset=utf-8")
		}
		if err != nil {
			ctx.Error(err.Error(), fasthttp.StatusBadRequest)
		}
	}}
	return announce(func() error { return server.Serve(ln) }, "http://"+ln.Addr().String())
}

// A gathering connection holds its writes until it must wait for input.
type gathering struct {
	net.Conn
	held *bufio.Writer
}

func (c *gathering) Write(p []byte) (int, error)      { return c.held.Write(p) }
func (c *gathering) SetWriteDeadline(time.Time) error { return nil }

func (c *gathering) Read(p []byte) (int, error) {
	if err := c.held.Flush(); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

type gatheringListener struct{ net.Listener }

func (l gatheringListener) Accept() (net.Conn, error) {
	const heldBytes = 64 << 10
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &gathering{conn, bufio.NewWriterSize(conn, heldBytes)}, nil
}

func bareWebSocket(def *surface.Definition, _ string) error {
	ln, err := net.Listen("tcp", loopback)
	if err != nil {
		return err
	}
	h, upgrader := newHandler(def), new(websocket.FastHTTPUpgrader)
	server := &fasthttp.Server{Handler: func(ctx *fasthttp.RequestCtx) {
		_ = upgrader.Upgrade(ctx, h.serveWebSocket) // it has told the client
	}}
	return announce(func() error { return server.Serve(gatheringListener{ln}) }, "ws://"+ln.Addr().String())
}

// serveWebSocket hangs up at any error, which fails the turn.
func (h *handler) serveWebSocket(socket *websocket.Conn) {
	var in bytes.Buffer
	var out []byte
	var e codecs.Envelope
	for {
		_, message, err := socket.NextReader()
		if in.Reset(); err == nil {
			_, err = in.ReadFrom(message)
		}
		if err != nil || e.Read(agent.Payload{Bytes: in.Bytes()}, limits.Nesting, "sequence") != nil {
			return
		}
		result, err := h.call(e.Payload)
		if err != nil {
			return
		}
		out = append(append(out[:0], `{"sequence":`...), e.ID.Bytes...)
		out, err = codecs.Append(append(out, `,"kind":"response","method":"agent.call","payload":`...), agent.JSON, result)
		if out = append(out, '}'); err != nil || socket.WriteMessage(websocket.TextMessage, out) != nil {
			return
		}
	}
}

func bareIPC(def *surface.Definition, socket string, also ...string) error {
	ln, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	h := newHandler(def)
	return announce(func() error {
		for {
			conn, err := ln.Accept()
			if err != nil {
				return err
			}
			go h.serveIPC(conn)
		}
	}, append([]string{"ipc://" + socket}, also...)...)
}

// serveIPC hangs up at any error, which fails the turn.
func (h *handler) serveIPC(conn net.Conn) {
	defer conn.Close()
	framer, reply := codecs.NewPrefixFramer(conn, limits, nil), agent.Frame{Kind: agent.FrameResponse, Method: agent.MethodCall}
	var out []byte
	for {
		m, err := framer.Next()
		out = out[:0]
		for more := err == nil; more; m, more = framer.Buffered() {
			request, refusal := codecs.ReadIPC(m.Payload)
			if reply.Sequence = request.Sequence; refusal != nil {
				return
			}
			if reply.Value, err = h.call(request.Payload); err == nil {
				out, err = codecs.AppendIPC(out, &reply)
			}
			if err != nil {
				return
			}
		}
		if _, failed := conn.Write(out); err != nil || failed != nil {
			return
		}
	}
}
