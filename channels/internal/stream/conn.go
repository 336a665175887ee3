package stream

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/codecs"
)

// MostFrames bounds one read's batch, so that credits and replies get their turn.
const MostFrames = 256

// ClientLimits are a client's: it takes any reply that the wire can carry.
var ClientLimits = agent.Limits{MessageBytes: math.MaxInt32 - 2, Nesting: 1000}

// A Conn is the Read, Write and Close of a Channel.
type Conn struct {
	Framer *codecs.Framer
	Peer   io.WriteCloser
	// Decode appends the frames of one message. An error ends the connection.
	Decode func(frames []agent.Frame, m codecs.Message) ([]agent.Frame, error)
	// Lingers makes Close wait briefly for the peer, as a server should.
	Lingers bool

	ended atomic.Bool
}

// Read implements agent.Channel.
func (c *Conn) Read(frames []agent.Frame) ([]agent.Frame, error) {
	for len(frames) == 0 {
		m, err := c.Framer.Next()
		if err != nil {
			c.ended.Store(true)
			return frames, err
		}
		for more := true; more; m, more = c.Framer.Buffered() {
			if frames, err = c.Decode(frames, m); err != nil || len(frames) >= MostFrames {
				return frames, err
			}
		}
	}
	return frames, nil
}

// Write implements agent.Channel.
func (c *Conn) Write(p []byte) error {
	_, err := c.Peer.Write(p)
	return err
}

// Close implements agent.Channel.
func (c *Conn) Close() error {
	if c.Lingers && !c.ended.Load() {
		Linger(c.Peer)
	}
	return c.Peer.Close()
}

// lingerTime is many round trips on loopback, and short enough not to delay a shutdown.
const lingerTime = 100 * time.Millisecond

// Linger ends a socket's output and discards its input for a moment. Closing with input unread would reset the
// connection, and the peer could lose the last replies.
func Linger(peer io.Closer) {
	if socket, ok := peer.(interface {
		io.Reader
		CloseWrite() error
	}); ok {
		timer := time.AfterFunc(lingerTime, func() { _ = peer.Close() })
		defer timer.Stop()
		if socket.CloseWrite() == nil {
			_, _ = io.Copy(io.Discard, struct{ io.Reader }{socket})
		}
	}
}

// ReadReply starts a client's decoding of one JSON message: it fills e, and returns a response with its id and result.
func ReadReply(m codecs.Message, e *codecs.Envelope) (agent.Frame, error) {
	if refusal := cmp.Or(m.Refusal, e.Read(m.Payload, ClientLimits.Nesting, "id")); refusal != nil {
		return agent.Frame{}, refusal
	}
	f := agent.Frame{Kind: agent.FrameResponse, Payload: e.Result}
	codecs.SetID(&f, e.ID)
	return f, nil
}

// A Doorman watches the first lines of a connection to a line protocol. A web page can make a browser POST to any
// port, and the body of that request would otherwise be read as commands.
type Doorman struct{ satisfied bool }

var errHTTP = errors.New("the peer speaks HTTP")

// Check returns an error for a line of an HTTP request that comes before any JSON.
func (d *Doorman) Check(m codecs.Message) error {
	if d.satisfied || m.Refusal != nil || len(m.Bytes) == 0 {
		return nil
	}
	line := m.Bytes
	if d.satisfied = line[0] == '{' || line[0] == '['; d.satisfied {
		return nil
	}
	// The Host header gives it away even if the request line was too long to read.
	if bytes.Contains(line[max(0, len(line)-len(" HTTP/1.1")):], []byte(" HTTP/")) || bytes.EqualFold(line[:min(len(line), 5)], []byte("host:")) {
		return errHTTP
	}
	return nil
}

// Trim returns a line without its blanks and byte-order mark.
func Trim(line []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
}

// Pipes is a transport of one connection, such as standard input and output.
type Pipes struct {
	TransportName string
	In            io.Reader
	Out           io.Writer
	Open          func(in io.Reader, out io.WriteCloser) agent.Channel
	// Ended is called when the connection is over: its input has ended, and what it asked is answered.
	Ended func()

	once sync.Once
}

// Name implements agent.Transport.
func (p *Pipes) Name() string { return p.TransportName }

// Listen implements agent.Transport.
func (p *Pipes) Listen() (string, error) { return "", nil }

// Serve implements agent.Transport.
func (p *Pipes) Serve(serve func(agent.Channel)) error {
	p.once.Do(func() {
		defer p.Ended()
		serve(p.Open(struct{ io.Reader }{p.In}, pipeEnds{p.Out, p.In})) // a person at a terminal may pause in mid-line
	})
	return nil
}

// Close implements agent.Transport.
func (p *Pipes) Close() error { return nil }

type pipeEnds struct {
	io.Writer
	in io.Reader
}

// Close closes both ends where they can be, which interrupts the reader. The process's own stay open.
func (p pipeEnds) Close() error {
	for _, end := range []any{p.in, p.Writer} {
		if closer, ok := end.(io.Closer); ok && end != any(os.Stdin) && end != any(os.Stdout) {
			_ = closer.Close()
		}
	}
	return nil
}
