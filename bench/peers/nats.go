//go:build linux

package main

// Core NATS, with no persistence or authentication: request and reply, and a subject with many subscribers. Its server is
// embedded, so that the application reaches it in memory, and the load generator speaks its protocol directly.

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/codecs"
	"github.com/agentsurface/agentsurface/surface"
)

func startNATS() (*natsserver.Server, error) {
	const patience = 30 * time.Second
	broker, err := natsserver.NewServer(&natsserver.Options{Host: "127.0.0.1", Port: natsserver.RANDOM_PORT, NoLog: true, NoSigs: true})
	if err != nil {
		return nil, err
	}
	broker.Start()
	if !broker.ReadyForConnections(patience) {
		return nil, errors.New("the NATS server did not start")
	}
	return broker, nil
}

func announceNATS(broker *natsserver.Server) error {
	return announce(func() error { broker.WaitForShutdown(); return nil }, broker.ClientURL())
}

// natsBroker leaves the responder to another process, whose CPU time is not counted.
func natsBroker(*surface.Definition, string) error {
	broker, err := startNATS()
	if err != nil {
		return err
	}
	return announceNATS(broker)
}

func natsWithResponder(def *surface.Definition, _ string) error {
	broker, err := startNATS()
	if err != nil {
		return err
	}
	if _, err := respond(def, broker.ClientURL(), nats.InProcessServer(broker)); err != nil {
		return err
	}
	return announceNATS(broker)
}

// respond answers deposits with our handler and codec. A failure's text fails the check of the reply.
func respond(def *surface.Definition, url string, options ...nats.Option) (*nats.Conn, error) {
	conn, err := nats.Connect(url, options...)
	if err != nil {
		return nil, err
	}
	h, ctx := newHandler(def), newScope()
	var out []byte
	_, err = conn.Subscribe(depositName, func(request *nats.Msg) {
		result, err := h.run(ctx, h.actions[depositName], agent.Payload{Bytes: request.Data})
		if err == nil {
			out, err = codecs.Append(out[:0], agent.JSON, result)
		}
		if err != nil {
			out = append(out[:0], err.Error()...)
		}
		_ = request.Respond(out) // the caller counts a reply that is lost
	})
	return conn, errors.Join(err, conn.Flush())
}

func natsEvents(_ *surface.Definition, socket string) error {
	broker, err := startNATS()
	if err != nil {
		return err
	}
	conn, err := nats.Connect("", nats.InProcessServer(broker))
	if err != nil {
		return err
	}
	var data []byte
	var caller context.Context // each connection has its own
	return bareIPC(ticker(func(ctx context.Context, t *tick) (err error) {
		if data, err = codecs.Append(data[:0], agent.JSON, t); err != nil {
			return err
		}
		if err := conn.Publish(tickName, data); err != nil || ctx == caller {
			return err
		}
		// A run's first call is a trial, whose event must have passed the broker before anyone subscribes.
		caller = ctx
		return conn.Flush()
	}), socket, broker.ClientURL())
}

// natsHello subscribes to a subject. The answer to its ping shows that the subscription holds.
func natsHello(subject string) string {
	return "CONNECT {\"verbose\":false}\r\nSUB " + subject + " 1\r\nPING\r\n"
}

// natsMessage starts the line before a message's payload.
var natsMessage = []byte("MSG ")

// A natsCaller gets each reply at a subject that ends in its request's number, as NATS's own clients do.
type natsCaller struct {
	*lineConn
	inbox    string
	sequence int64  // of the payload that comes next
	payloads []byte // of the last read
}

var inboxes atomic.Int64

func dialNATS(ctx context.Context, address string) (agent.Channel, error) {
	inbox := fmt.Sprintf("r%d.", inboxes.Add(1))
	conn, err := dialLines(ctx, address, natsHello(inbox+"*"), "PONG")
	return &natsCaller{lineConn: conn, inbox: inbox}, err
}

func (c *natsCaller) Append(dst []byte, f *agent.Frame) ([]byte, error) {
	dst = strconv.AppendInt(append(append(dst, "PUB "+depositName+" "...), c.inbox...), f.Sequence, 10)
	dst = strconv.AppendInt(append(dst, ' '), int64(len(f.Payload.Bytes)), 10)
	return append(append(append(dst, "\r\n"...), f.Payload.Bytes...), "\r\n"...), nil
}

func (c *natsCaller) Read(frames []agent.Frame) ([]agent.Frame, error) {
	c.payloads = c.payloads[:0]
	err := c.readLines(func(line []byte) (err error) {
		if subject, ok := bytes.CutPrefix(line, natsMessage); ok {
			digits, _, _ := bytes.Cut(bytes.TrimPrefix(subject, []byte(c.inbox)), []byte(" "))
			c.sequence, err = strconv.ParseInt(string(digits), 10, 64)
			return err
		}
		start := len(c.payloads)
		c.payloads = append(c.payloads, bytes.TrimSpace(line)...)
		frames = append(frames, agent.Frame{Kind: agent.FrameResponse, Sequence: c.sequence, Payload: agent.Payload{Bytes: c.payloads[start:]}})
		return nil
	})
	return frames, err
}
