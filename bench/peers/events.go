//go:build linux

package main

// Events to WebSocket subscribers. On both sides a call over IPC publishes one JSON event, and the same lean client
// checks that each subscriber gets every event, in order.

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"

	"github.com/centrifugal/centrifuge"
	"github.com/fasthttp/websocket"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/codecs"
	"github.com/agentsurface/agentsurface/document"
	"github.com/agentsurface/agentsurface/surface"
)

// tickName is that of the action, of its event and of Centrifuge's channel.
const tickName = "tick"

type tick struct {
	Count int64      `json:"count"`
	At    [3]float64 `json:"at"`
}

// ticker defines the action. It is called on one connection, and so one at a time.
func ticker(publish func(context.Context, *tick) error) *surface.Definition {
	def, count := surface.Define("ticker", surface.Events(tickName)), int64(0)
	surface.Action(def, tickName, "Publishes an event", func(ctx context.Context, _ struct{}) (struct{}, error) {
		count++
		return struct{}{}, publish(ctx, &tick{count, [3]float64{12.5, -3.25, float64(count)}})
	}, surface.ReadOnly(), surface.Quick())
	return def
}

func oursEvents(_ *surface.Definition, socket string) error {
	s, err := attach(ticker(func(ctx context.Context, t *tick) error {
		agent.Emit(ctx, agent.Event{Name: tickName, Data: t})
		return nil
	}), socket)
	if err != nil {
		return err
	}
	return announce(s.Wait, s.Address(document.IPC), s.WebSocketURL())
}

const centrifugePath = "/connection/websocket"

// centrifugeEvents keeps no history, and merges any number of queued events into one write.
func centrifugeEvents(_ *surface.Definition, socket string) error {
	node, err := centrifuge.New(centrifuge.Config{})
	if err != nil {
		return err
	}
	node.OnConnecting(func(context.Context, centrifuge.ConnectEvent) (centrifuge.ConnectReply, error) {
		return centrifuge.ConnectReply{
			Credentials: &centrifuge.Credentials{}, Subscriptions: map[string]centrifuge.SubscribeOptions{tickName: {}}, MaxMessagesInFrame: -1,
		}, nil
	})
	if err := node.Run(); err != nil {
		return err
	}
	ln, err := net.Listen("tcp", loopback)
	if err != nil {
		return err
	}
	const writeBytes = 32 << 10                                                        // as much as one of our writes
	go http.Serve(ln, centrifuge.NewWebsocketHandler(node, centrifuge.WebsocketConfig{ //nolint:errcheck // its subscribers would fail
		WriteBufferSize: writeBytes, UseWriteBufferPool: true, PingPongConfig: centrifuge.PingPongConfig{PingInterval: -1, PongTimeout: -1},
	}))
	return bareIPC(ticker(func(_ context.Context, t *tick) error {
		data, err := codecs.Append(nil, agent.JSON, t)
		if err == nil {
			_, err = node.Publish(tickName, data)
		}
		return err
	}), socket, "ws://"+ln.Addr().String()+centrifugePath)
}

// A subscriber is an agent.Channel that can only be read.
type subscriber struct {
	agent.Channel
	socket  *websocket.Conn
	message bytes.Buffer
	last    int64
}

func subscribe(ctx context.Context, url string) (agent.Channel, error) {
	const readBytes = 16 << 10
	socket, response, err := (&websocket.Dialer{ReadBufferSize: readBytes}).DialContext(ctx, url, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.Request.URL.Path == centrifugePath {
		if err = socket.WriteMessage(websocket.TextMessage, []byte(`{"id":1,"connect":{}}`)); err == nil {
			_, _, err = socket.ReadMessage()
		}
	}
	return &subscriber{socket: socket}, err
}

func (s *subscriber) Close() error { return s.socket.Close() }

func (s *subscriber) Read(frames []agent.Frame) ([]agent.Frame, error) {
	_, message, err := s.socket.NextReader()
	if s.message.Reset(); err == nil {
		_, err = s.message.ReadFrom(message)
	}
	for line := range bytes.Lines(s.message.Bytes()) {
		_, rest, _ := bytes.Cut(line, []byte(`"count":`))
		digits, _, _ := bytes.Cut(rest, []byte(","))
		count, wrong := strconv.ParseInt(string(digits), 10, 64)
		if wrong != nil || s.last != 0 && count != s.last+1 {
			return frames, fmt.Errorf("after event %d came %q", s.last, line)
		}
		s.last, frames = count, append(frames, agent.Frame{Kind: agent.FrameEvent, Method: tickName})
	}
	return frames, err
}
