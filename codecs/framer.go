package codecs

// Framing. Small messages are returned in place from one reused buffer. A large one gets a buffer of its own, which
// grows only as its bytes arrive and is then given away, so that decoded values can share it.

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/agentsurface/agentsurface/agent"
)

const (
	// firstBuffer is what an idle connection holds. It doubles, up to sharedBuffer, while reads fill it.
	firstBuffer = 1 << 10
	// sharedBuffer matches what one read of a socket usually returns.
	sharedBuffer = 64 << 10
	// A frame of ownedFrame bytes is mostly packed data, which decoding would copy. A copy of the whole can be recycled.
	ownedFrame = 16 << 10
	// growth is the factor by which a large buffer grows. Four copies a third of the message; two would copy all of it.
	growth = 4
	// endBytes is how much of a refused message's start and end is searched for its id.
	endBytes = 512
)

// A Message is one line or frame.
type Message struct {
	agent.Payload
	// Refusal says why the message was not read. Bytes then holds its start, or for a line its id as a JSON object.
	Refusal *agent.Error
}

// A Framer splits a stream into messages.
type Framer struct {
	reader   io.Reader
	prefixed bool
	limits   agent.Limits
	budget   *Budget

	buf          []byte
	start, end   int
	searched     int // bytes after start known to hold no line break
	filled       bool
	skip         int64 // bytes of a refused frame still to discard
	skipLine     bool
	maxFrameSeen int // the largest frame that has arrived whole
	hasTimeout   bool
	err          error
}

// NewLineFramer returns a Framer of lines that end in LF or CRLF, or at the end of input.
func NewLineFramer(r io.Reader, limits agent.Limits, budget *Budget) *Framer {
	return &Framer{reader: r, limits: limits, budget: budget}
}

// NewPrefixFramer returns a Framer of frames that start with their length, as a little-endian 32-bit integer.
func NewPrefixFramer(r io.Reader, limits agent.Limits, budget *Budget) *Framer {
	return &Framer{reader: r, prefixed: true, limits: limits, budget: budget}
}

// Next waits for a message. It ends the life of all earlier ones that are not Owned.
func (f *Framer) Next() (Message, error) {
	for {
		if m, ok := f.Buffered(); ok {
			return m, nil
		}
		pending := f.buf[f.start:f.end]
		switch {
		case f.err != nil && !f.prefixed && len(pending) > 0 && errors.Is(f.err, io.EOF):
			f.start, f.searched = f.end, 0
			return f.line(pending), nil
		case f.err != nil:
			return Message{}, f.err
		case f.prefixed && len(pending) >= 4 && f.declared() > int64(f.limits.MessageBytes) && (len(pending) >= ipcHeader || f.declared() > math.MaxInt32):
			f.skip = 4 + f.declared()
			return Message{agent.Payload{Bytes: pending[4:]}, TooLarge(f.limits.MessageBytes)}, nil
		case len(pending) >= sharedBuffer && f.prefixed:
			if m := f.largeFrame(); m.Bytes != nil {
				return m, nil
			}
		case len(pending) >= sharedBuffer:
			if m := f.largeLine(); m.Bytes != nil {
				return m, nil
			}
		default:
			f.fill()
		}
	}
}

// ipcHeader is how much of an oversized frame is awaited before it is refused: its length and sequence number.
const ipcHeader = 12

func (f *Framer) declared() int64 { return int64(binary.LittleEndian.Uint32(f.buf[f.start:])) }

// Buffered returns the next message if it has arrived whole. It never reads.
func (f *Framer) Buffered() (Message, bool) {
	if f.skip > 0 {
		n := min(f.skip, int64(f.end-f.start))
		f.start, f.skip = f.start+int(n), f.skip-n
	}
	pending := f.buf[f.start:f.end]
	if f.prefixed {
		if len(pending) < 4 || int64(len(pending)-4) < f.declared() {
			return Message{}, false
		}
		n := 4 + int(f.declared())
		f.start += n
		m := Message{Payload: agent.Payload{Bytes: pending[4:n:n]}}
		if n-4 > f.limits.MessageBytes {
			m.Refusal = TooLarge(f.limits.MessageBytes)
		} else if n >= ownedFrame {
			m.Bytes, m.Owned = append(takeSpare(n-4), m.Bytes...), true
		}
		return m, true
	}
	i := bytes.IndexByte(pending[f.searched:], '\n')
	switch {
	case i < 0 && f.skipLine:
		f.start, f.searched = f.end, 0
		return Message{}, false
	case i < 0:
		f.searched = len(pending)
		return Message{}, false
	}
	n := f.searched + i
	f.start, f.searched = f.start+n+1, 0
	if f.skipLine {
		f.skipLine = false
		return f.Buffered()
	}
	return f.line(pending[:n]), true
}

func (f *Framer) line(text []byte) Message {
	text = bytes.TrimSuffix(text, []byte("\r"))
	if len(text) > f.limits.MessageBytes {
		return Message{RecoverID(text, text, "id"), TooLarge(f.limits.MessageBytes)}
	}
	return Message{Payload: agent.Payload{Bytes: text}}
}

// read reads once. In the middle of a message, a peer that stalls is given up on.
func (f *Framer) read(p []byte, midMessage bool) int {
	if conn, ok := f.reader.(interface{ SetReadDeadline(time.Time) error }); ok && f.limits.ReadStall > 0 {
		if midMessage {
			_ = conn.SetReadDeadline(time.Now().Add(f.limits.ReadStall)) // a file may have no deadlines
		} else if f.hasTimeout {
			_ = conn.SetReadDeadline(time.Time{})
		}
		f.hasTimeout = midMessage
	}
	var n int
	n, f.err = f.reader.Read(p)
	return n
}

func (f *Framer) fill() {
	pending := f.buf[f.start:f.end]
	if f.buf == nil || f.filled && len(f.buf) < sharedBuffer {
		f.buf = make([]byte, max(firstBuffer, 2*len(f.buf)))
	}
	f.start, f.end = 0, copy(f.buf, pending)
	f.end += f.read(f.buf[f.end:], len(pending) > 0 || f.skip > 0 || f.skipLine)
	f.filled = f.end == len(f.buf)
}

// grow returns buf with more room, at most limit in all, or false if the budget has none. The budget is charged
// for the whole capacity of the result; charged is how much it was charged for buf.
func (b *Budget) grow(buf []byte, charged, limit int) ([]byte, bool) {
	size := min(max(len(buf)*growth, firstBuffer), limit)
	if !b.Take(size - charged) {
		return buf, false
	}
	return append(make([]byte, 0, size), buf...), true
}

// largeFrame reads the rest of the frame that fills the shared buffer. It returns nothing if the input fails.
func (f *Framer) largeFrame() Message {
	size, charged := int(f.declared()), 0
	body := slices.Clip(f.buf[f.start+4 : f.end])
	f.start = f.end
	defer func() { f.budget.Add(-charged) }()
	// Growing costs copies. They are saved where the memory is there already, or the peer has sent as much before.
	if whole := takeSpare(size); (whole != nil || size <= f.maxFrameSeen) && f.budget.Take(size) {
		if whole == nil {
			whole = make([]byte, 0, size)
		}
		body, charged = append(whole, body...), size
	}
	for len(body) < size {
		if f.err != nil {
			return Message{}
		}
		if len(body) == cap(body) {
			var ok bool
			body, ok = f.budget.grow(body, charged, size)
			if !ok {
				f.skip = int64(size - len(body))
				return Message{agent.Payload{Bytes: body[:endBytes]}, f.budget.Refusal()}
			}
			charged = cap(body)
		}
		body = body[:len(body)+f.read(body[len(body):min(cap(body), size)], true)]
	}
	f.maxFrameSeen = max(f.maxFrameSeen, size)
	return Message{Payload: agent.Payload{Bytes: body, Owned: true}}
}

// largeLine reads the rest of the line that fills the shared buffer. It returns nothing if the input fails.
func (f *Framer) largeLine() Message {
	text, charged := slices.Clip(f.buf[f.start:f.end]), 0
	f.start, f.end, f.searched = 0, 0, 0
	defer func() { f.budget.Add(-charged) }()
	limit := f.limits.MessageBytes + len("\r\n")
	for f.err == nil {
		if len(text) >= limit {
			return f.refuseLine(text, TooLarge(f.limits.MessageBytes))
		}
		if len(text) == cap(text) {
			var ok bool
			text, ok = f.budget.grow(text, charged, limit)
			if !ok {
				f.budget.Add(-charged)
				charged = 0
				return f.refuseLine(text, f.budget.Refusal())
			}
			charged = cap(text)
		}
		// No more is read than the shared buffer can take back, should the line end early in it.
		more := text[len(text):min(cap(text), len(text)+sharedBuffer)]
		more = more[:f.read(more, true)]
		if i := bytes.IndexByte(more, '\n'); i >= 0 {
			f.end = copy(f.buf, more[i+1:])
			m := f.line(text[:len(text)+i])
			m.Owned = true
			return m
		}
		text = text[:len(text)+len(more)]
	}
	if errors.Is(f.err, io.EOF) {
		return f.line(text)
	}
	return Message{}
}

// refuseLine refuses at once if the line's start has its id. Otherwise it discards the line to look at its end.
func (f *Framer) refuseLine(text []byte, refusal *agent.Error) Message {
	if id := RecoverID(text, nil, "id"); len(id.Bytes) > len("{}") {
		f.skipLine = true
		return Message{id, refusal}
	}
	tail := bytes.Clone(text[len(text)-endBytes:])
	for ended := false; !ended && f.err == nil; {
		f.end = f.read(f.buf, true)
		var more []byte
		more, _, ended = bytes.Cut(f.buf[:f.end], []byte("\n"))
		f.start = min(len(more)+1, f.end)
		tail = append(tail, more[max(0, len(more)-endBytes):]...)
		tail = tail[len(tail)-endBytes:]
	}
	return Message{RecoverID(nil, tail, "id"), refusal}
}

// RecoverID looks for the id of a JSON message that is too large to read, among its first members or as its last.
// It returns an object that holds the id alone, or nothing.
func RecoverID(head, tail []byte, idName string) agent.Payload {
	head = head[:min(len(head), endBytes)]
	var e Envelope
	_ = e.Read(agent.Payload{Bytes: head}, endBytes, idName) // it is cut short, so it must fail
	if len(e.ID.Bytes) == 0 || bytes.HasSuffix(head, e.ID.Bytes) {
		e.ID = trailingID(tail, idName)
	}
	if len(e.ID.Bytes) == 0 {
		return agent.Payload{Bytes: []byte("{}")}
	}
	return agent.Payload{Bytes: slices.Concat([]byte(`{"`+idName+`":`), e.ID.Bytes, []byte("}"))}
}

var lastMember = regexp.MustCompile(`[,{]\s*"(id|sequence)"\s*:\s*(-?[1-9]\d*|0|"[^"\\]*")\s*(,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?\}\s*$`)

func trailingID(tail []byte, idName string) agent.Payload {
	if m := lastMember.FindSubmatch(tail[max(0, len(tail)-endBytes):]); m != nil && string(m[1]) == idName {
		return agent.Payload{Bytes: m[2]}
	}
	return agent.Payload{}
}

// ReadAll reads a message that r delimits, such as an HTTP body, appending to buf. Past the limit or the budget it
// returns the message's start with a refusal. size is its declared length, or -1.
func ReadAll(buf []byte, r io.Reader, size, limit int, budget *Budget) (Message, error) {
	charged, owned := 0, false
	defer func() { budget.Add(-charged) }()
	maxBytes := limit + 1 // one byte more shows the end
	if size >= 0 {
		maxBytes = min(size+1, maxBytes)
	}
	for {
		if len(buf) > limit {
			return Message{agent.Payload{Bytes: buf}, TooLarge(limit)}, nil
		}
		if len(buf) == cap(buf) && len(buf) < sharedBuffer {
			buf, owned = append(make([]byte, 0, max(len(buf)*growth, firstBuffer)), buf...), true
		} else if len(buf) == cap(buf) {
			var ok bool
			buf, ok = budget.grow(buf, charged, max(maxBytes, len(buf)+1))
			if !ok {
				return Message{agent.Payload{Bytes: buf}, budget.Refusal()}, nil
			}
			charged, owned = cap(buf), true
		}
		n, err := r.Read(buf[len(buf):cap(buf)])
		buf = buf[:len(buf)+n]
		if errors.Is(err, io.EOF) && len(buf) <= limit {
			return Message{Payload: agent.Payload{Bytes: buf, Owned: owned}}, nil
		} else if err != nil && !errors.Is(err, io.EOF) {
			return Message{}, err
		}
	}
}
