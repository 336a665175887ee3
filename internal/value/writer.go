package value

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/agentsurface/agentsurface/agent"
)

// A Writer appends one value to a buffer. JSON is compact, and so never holds a line break.
// The library's encoder fails only when its sink does, and this sink cannot, so its errors are dropped.
type Writer struct {
	sink
	// Memo is the caller's. It outlasts Close, so a later user of the Writer may find it.
	Memo any
	// Loans, if it is set, takes large byte strings in place of Buf.
	Loans   *Loans
	json    bool
	depth   int
	msgpack *msgpack.Encoder
}

type sink struct {
	// Buf is what has been written. A caller may append to it, in the Writer's encoding.
	Buf []byte
}

func (s *sink) Write(p []byte) (int, error) {
	s.Buf = append(s.Buf, p...)
	return len(p), nil
}

func (s *sink) WriteByte(c byte) error {
	s.Buf = append(s.Buf, c)
	return nil
}

var writers = sync.Pool{New: func() any {
	w := new(Writer)
	w.msgpack = msgpack.NewEncoder(&w.sink)
	return w
}}

// NewWriter returns a Writer that appends to dst. Call Close when done.
func NewWriter(dst []byte, encoding agent.Encoding) *Writer {
	w := writers.Get().(*Writer)
	w.Buf, w.json, w.depth = dst, encoding == agent.JSON, 0
	return w
}

// Close recycles the Writer and returns the extended buffer.
func (w *Writer) Close() []byte {
	buf := w.Buf
	w.Buf, w.Loans = nil, nil
	writers.Put(w)
	return buf
}

// IsJSON reports whether the output is JSON.
func (w *Writer) IsJSON() bool { return w.json }

// Raw appends bytes that are already encoded.
func (w *Writer) Raw(encoded []byte) { w.Buf = append(w.Buf, encoded...) }

// Null writes a null.
func (w *Writer) Null() {
	if w.json {
		w.Buf = append(w.Buf, "null"...)
		return
	}
	_ = w.msgpack.EncodeNil()
}

// Bool writes a boolean.
func (w *Writer) Bool(b bool) {
	if w.json {
		w.Buf = strconv.AppendBool(w.Buf, b)
		return
	}
	_ = w.msgpack.EncodeBool(b)
}

// Int writes an integer in its shortest form.
func (w *Writer) Int(i int64) {
	switch {
	case i >= 0:
		w.Uint(uint64(i))
	case w.json:
		w.Buf = strconv.AppendInt(w.Buf, i, 10)
	default:
		_ = w.msgpack.EncodeInt(i)
	}
}

// Uint writes an integer in its shortest form.
func (w *Writer) Uint(u uint64) {
	switch {
	case w.json:
		w.Buf = appendUint(w.Buf, u)
	case u <= uint64(msgpcode.PosFixedNumHigh):
		w.Buf = append(w.Buf, byte(u))
	default:
		_ = w.msgpack.EncodeUint(u)
	}
}

// Float writes a number of 32 or 64 bits. Both encodings refuse what JSON cannot carry, so that they agree.
func (w *Writer) Float(f float64, bits int) error {
	switch {
	case !isFinite(f):
		return ErrNotFinite
	case bits == 64 && w.json:
		w.Buf = appendFloat(w.Buf, f)
	case bits == 64:
		w.Buf = appendDouble(w.Buf, f)
	case w.json:
		w.Buf = jsontext.AppendFloat(w.Buf, f, bits)
	default:
		_ = w.msgpack.EncodeFloat32(float32(f))
	}
	return nil
}

// String writes a string. Invalid UTF-8 becomes the replacement character.
func (w *Writer) String(s string) {
	if w.json {
		w.Buf = AppendQuoted(w.Buf, s)
		return
	}
	if !utf8.ValidString(s) {
		s = strings.ToValidUTF8(s, "\uFFFD")
	}
	if len(s) <= int(msgpcode.FixedStrMask) {
		w.Buf = append(append(w.Buf, msgpcode.FixedStrLow|byte(len(s))), s...)
		return
	}
	_ = w.msgpack.EncodeString(s)
}

// AppendQuoted appends s as a JSON string. Invalid UTF-8 becomes the replacement character.
func AppendQuoted[S string | []byte](dst []byte, s S) []byte {
	for i := range len(s) {
		if !plain[s[i]] {
			dst, _ = jsontext.AppendQuote(dst, s) // its only error reports the replacement
			return dst
		}
	}
	return append(append(append(dst, '"'), s...), '"')
}

// Binary writes bytes: bin in MessagePack, base64 in JSON.
func (w *Writer) Binary(b []byte) {
	const slack = 256 // room for what follows, so that a large buffer is not copied for its last few bytes
	if w.json {
		w.Buf = slices.Grow(w.Buf, base64.StdEncoding.EncodedLen(len(b))+slack)
		w.Buf = append(base64.StdEncoding.AppendEncode(append(w.Buf, '"'), b), '"')
		return
	}
	_ = w.msgpack.EncodeBytesLen(len(b))
	if w.Loans != nil && len(b) >= minLoan {
		*w.Loans = append(*w.Loans, loan{len(w.Buf), b})
		return
	}
	w.Buf = append(slices.Grow(w.Buf, len(b)+slack), b...)
}

// Timestamp writes the MessagePack timestamp extension.
func (w *Writer) Timestamp(t time.Time) { _ = w.msgpack.EncodeTime(t) }

// A Group is an open array or object.
type Group struct {
	header int // where it starts, or -1 if its MessagePack header is complete
	count  int
	object bool
}

// ErrTooDeep refuses a value that is nested beyond MaxNesting.
var ErrTooDeep = errors.New("the value is nested too deeply; does it contain itself?")

// TooDeep reports whether the open groups exceed MaxNesting.
func (w *Writer) TooDeep() bool { return w.depth > MaxNesting }

// OpenArray starts an array of n elements, or of any number if n is negative. Call Element before each.
func (w *Writer) OpenArray(n int) Group {
	if w.json || n < 0 {
		return w.open('[', false)
	}
	w.depth++
	if n <= int(msgpcode.FixedArrayMask) {
		w.Buf = append(w.Buf, msgpcode.FixedArrayLow|byte(n))
	} else {
		_ = w.msgpack.EncodeArrayLen(n)
	}
	return Group{header: -1}
}

// OpenObject starts an object. Call Key before each value.
func (w *Writer) OpenObject() Group { return w.open('{', true) }

func (w *Writer) open(bracket byte, object bool) Group {
	w.depth++
	w.Buf = append(w.Buf, bracket) // in MessagePack, a place for the header
	return Group{header: len(w.Buf) - 1, object: object}
}

// Element starts the group's next element or member.
func (w *Writer) Element(g *Group) {
	g.count++
	if w.json && g.count > 1 {
		w.Buf = append(w.Buf, ',')
	}
}

// Key starts the object's next member.
func (w *Writer) Key(g *Group, name string) {
	w.Element(g)
	w.String(name)
	if w.json {
		w.Buf = append(w.Buf, ':')
	}
}

// End finishes a group.
func (w *Writer) End(g *Group) {
	w.depth--
	if g.header >= 0 {
		w.complete(g)
	}
}

func (w *Writer) complete(g *Group) {
	if w.json {
		w.Buf = append(w.Buf, w.Buf[g.header]+2) // ']' and '}' are two past their openers
		return
	}
	fixed, wide := msgpcode.FixedArrayLow, msgpcode.Array16
	if g.object {
		fixed, wide = msgpcode.FixedMapLow, msgpcode.Map16
	}
	var length [4]byte
	binary.BigEndian.PutUint32(length[:], uint32(g.count))
	switch {
	case g.count < 16:
		w.Buf[g.header] = fixed | byte(g.count)
	case g.count <= math.MaxUint16:
		w.Buf[g.header] = wide
		w.insertAfter(g.header, length[2:])
	default:
		w.Buf[g.header] = wide + 1 // the 32-bit code follows the 16-bit one
		w.insertAfter(g.header, length[:])
	}
}

func (w *Writer) insertAfter(at int, b []byte) {
	w.Buf = slices.Insert(w.Buf, at+1, b...)
	if w.Loans != nil {
		w.Loans.shift(at, len(b))
	}
}
