package bench

// POSTs on one HTTP/1.1 connection. Several may be in flight, by pipelining; their replies come in order.

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"

	"github.com/valyala/fasthttp"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/codecs"
	"github.com/agentsurface/agentsurface/document"
)

// readBytes holds a few dozen replies.
const readBytes = 32 << 10

type poster struct {
	conn     net.Conn
	reader   *bufio.Reader
	head     []byte // of each request, without its length
	response fasthttp.Response
	bodies   []byte // of one read
	answered int64
}

func dialPoster(ctx context.Context, base *url.URL, path, token string) (*poster, error) {
	dial, port := new(net.Dialer).DialContext, "80"
	if base.Scheme == "https" {
		dial, port = new(tls.Dialer).DialContext, "443"
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(base.Hostname(), cmp.Or(base.Port(), port)))
	if err != nil {
		return nil, err
	}
	p := &poster{conn: conn, reader: bufio.NewReaderSize(conn, readBytes)}
	p.head = fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\n", base.EscapedPath()+path, base.Host)
	if token != "" {
		p.addHeader("Authorization", "Bearer "+token)
	}
	return p, nil
}

func (p *poster) addHeader(name, text string) { p.head = fmt.Appendf(p.head, "%s: %s\r\n", name, text) }

// appendHead starts a request whose body has this size.
func (p *poster) appendHead(dst []byte, size int) []byte {
	dst = append(append(dst, p.head...), "Content-Length: "...)
	return append(strconv.AppendInt(dst, int64(size), 10), "\r\n\r\n"...)
}

func (p *poster) Traits() agent.Traits { return agent.Traits{} }
func (p *poster) Close() error         { return p.conn.Close() }

func (p *poster) Append(dst []byte, f *agent.Frame) ([]byte, error) {
	return append(p.appendHead(dst, len(f.Payload.Bytes)), f.Payload.Bytes...), nil
}

func (p *poster) Write(text []byte) error {
	_, err := p.conn.Write(text)
	return err
}

// Read numbers the replies from 1.
func (p *poster) Read(frames []agent.Frame) ([]agent.Frame, error) {
	p.bodies = p.bodies[:0]
	for more := true; more; more = p.reader.Buffered() > 0 && len(p.bodies) < readBytes {
		if err := p.response.Read(p.reader); err != nil {
			return frames, err
		}
		start := len(p.bodies)
		p.bodies = append(p.bodies, p.response.Body()...)
		p.answered++
		f := agent.Frame{Kind: agent.FrameResponse, Sequence: p.answered, Payload: agent.Payload{Bytes: p.bodies[start:]}}
		if status := p.response.StatusCode(); status >= http.StatusMultipleChoices {
			var failure codecs.Failure
			if codecs.Decode(f.Payload, &failure) != nil || failure.Error == "" {
				failure.Error = fmt.Sprintf("the server answered %d %s: %.200s", status, http.StatusText(status), f.Payload.Bytes)
			}
			f.Kind, f.Err = agent.FrameFault, failure.Err()
		}
		frames = append(frames, f)
	}
	return frames, nil
}

func openAction(ctx context.Context, base *url.URL, c *Config) (agent.Channel, error) {
	p, err := dialPoster(ctx, base, "/agent/actions/"+url.PathEscape(c.Action), c.Token)
	if err != nil {
		return nil, err
	}
	if c.Lenient {
		p.addHeader(document.HeaderLenient, "true")
	}
	return p, nil
}
