// Package value reads and writes JSON and MessagePack through one streaming interface, so that everything above it
// is written once for both.
//
// A Reader trusts nothing: it never allocates for a declared length, bounds nesting, and refuses invalid UTF-8 and
// numbers that are not finite. Its first error sticks, and ends every loop.
package value

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/bits"
	"sync"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/agentsurface/agentsurface/agent"
)

// Kind is the type of an encoded value.
type Kind uint8

// The kinds. Binary and Extension exist in MessagePack only.
const (
	Invalid Kind = iota
	Null
	Bool
	Numeric
	String
	Binary
	Array
	Object
	Extension
)

func (k Kind) String() string {
	return [...]string{"nothing", "null", "a boolean", "a number", "a string", "bytes", "an array", "an object", "an extension"}[k]
}

// MaxNesting bounds values that were already checked against the surface's own limit, or that the app produced.
// It keeps a cyclic value from overflowing the stack.
const MaxNesting = 1000

// maxDecoded bounds the memory that one message may decode to: a byte of input can stand for a large element.
const maxDecoded = 256 << 20

// A Reader walks one encoded value.
type Reader struct {
	source
	kinds    *[256]Kind
	json     bool
	owned    bool
	depth    int
	maxDepth int
	decoded  int
	err      error
	scratch  []byte
	msgpack  *msgpack.Decoder
	recent   [64]string // short strings seen lately: action names and paths repeat from call to call
}

var readers = sync.Pool{New: func() any { return new(Reader) }}

// NewReader returns a Reader of p. Call Close when done.
func NewReader(p agent.Payload, nesting int) *Reader {
	r := readers.Get().(*Reader)
	r.Reset(p, nesting)
	return r
}

// Reset starts a Reader that the caller keeps. Call Finish when done.
func (r *Reader) Reset(p agent.Payload, nesting int) {
	r.data, r.pos = p.Bytes, 0
	r.json, r.owned, r.kinds = p.Encoding == agent.JSON, p.Owned, &jsonKinds
	r.depth, r.maxDepth, r.decoded, r.err = 0, nesting, 0, nil
	if !r.json {
		r.kinds = &msgpackKinds
		if r.msgpack == nil {
			r.msgpack = msgpack.NewDecoder(&r.source)
		}
	}
}

// Close is Finish for a Reader from NewReader, which it recycles.
func (r *Reader) Close() error {
	err := r.Finish()
	readers.Put(r)
	return err
}

// Finish returns the first error, or an error if input is left over.
func (r *Reader) Finish() error {
	if r.json {
		r.skipSpace()
	}
	if r.pos < len(r.data) {
		r.malformed("more follows the value")
	}
	const maxScratch = 1 << 16
	r.data = nil
	if cap(r.scratch) > maxScratch {
		r.scratch = nil
	}
	return r.err
}

// A Mark is a place in the input.
type Mark struct{ pos, depth int }

// Mark returns the place before the next value.
func (r *Reader) Mark() Mark { return Mark{r.pos, r.depth} }

// Offset returns how many bytes have been read.
func (r *Reader) Offset() int { return r.pos }

// Since returns what has been read since a place.
func (r *Reader) Since(m Mark) agent.Payload {
	p := agent.Payload{Bytes: r.data[m.pos:r.pos:r.pos], Encoding: agent.MessagePack, Owned: r.owned}
	if r.json {
		p.Encoding = agent.JSON
	}
	return p
}

// Rewind goes back to a place, unless there has been an error.
func (r *Reader) Rewind(m Mark) {
	if r.err == nil {
		r.pos, r.depth = m.pos, m.depth
	}
}

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// IsJSON reports whether the input is JSON.
func (r *Reader) IsJSON() bool { return r.json }

// Fail records err, unless an error came first, and ends the input.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.pos = len(r.data)
}

func (r *Reader) malformed(what string) {
	if r.err != nil {
		return
	}
	format := "MessagePack"
	if r.json {
		format = "JSON"
	}
	r.Fail(agent.Errorf(agent.CodeInvalidArgument, agent.ReasonMalformed, "not valid %s at byte %d: %s", format, r.pos, what))
}

// Charge accounts for n bytes of decoded value.
func (r *Reader) Charge(n int) {
	r.decoded += n
	if r.decoded > maxDecoded && r.err == nil {
		r.Fail(agent.Errorf(agent.CodeResourceExhausted, agent.ReasonTooLarge,
			"the message decodes to more than the limit of %d MiB; send fewer elements, or pack them as bytes", maxDecoded>>20))
	}
}

// Kind returns the type of the next value without consuming it.
func (r *Reader) Kind() Kind {
	if r.pos < len(r.data) {
		if kind := r.kinds[r.data[r.pos]]; kind != Invalid {
			return kind
		}
	}
	return r.kindAfterSpace()
}

func (r *Reader) kindAfterSpace() Kind {
	if r.json {
		r.skipSpace()
	}
	if r.pos >= len(r.data) {
		r.malformed("it ends too soon")
		return Invalid
	}
	kind := r.kinds[r.data[r.pos]]
	if kind == Invalid {
		r.malformed(fmt.Sprintf("a value cannot start with %q", r.data[r.pos]))
	}
	return kind
}

// Bool reads a value of kind Bool.
func (r *Reader) Bool() bool {
	if !r.json {
		b, err := r.msgpack.DecodeBool()
		r.check(err)
		return b
	}
	if r.data[r.pos] == 't' {
		return r.literal("true")
	}
	r.literal("false")
	return false
}

// A Number is exact where the input was an integer that fits 64 bits.
type Number struct {
	Float     float64
	Magnitude uint64
	Negative  bool
	Integer   bool // Magnitude and Negative hold the value
}

// exactFloats is the size below which a float64 holds every integer, so that 3.0 safely means 3.
const exactFloats = 1 << 53

// Whole returns the number as an integer, if it certainly is one.
func (n Number) Whole() (magnitude uint64, negative, ok bool) {
	if n.Integer {
		return n.Magnitude, n.Negative, true
	}
	abs := math.Abs(n.Float)
	return uint64(abs), n.Float < 0, abs < exactFloats && abs == math.Trunc(abs)
}

// Int64 returns the number as an int64, if it is one.
func (n Number) Int64() (int64, bool) {
	magnitude, negative, ok := n.Whole()
	if negative {
		return -int64(magnitude), ok && magnitude <= 1<<63
	}
	return int64(magnitude), ok && magnitude < 1<<63
}

// Number reads a value of kind Numeric. Its Float may be infinite or NaN.
func (r *Reader) Number() Number {
	if r.json {
		return r.jsonNumber()
	}
	return r.msgpackNumber()
}

// Text reads a value of kind String. The bytes are valid until the next call.
func (r *Reader) Text() []byte {
	if r.json {
		return r.jsonText()
	}
	return r.checkUTF8(r.msgpackBytes())
}

// String reads a value of kind String.
func (r *Reader) String() string {
	if r.json {
		return r.Intern(r.jsonText())
	}
	text := r.msgpackBytes()
	if slot := r.slot(text); *slot == string(text) { // it was found to be UTF-8 before
		return *slot
	}
	return r.Intern(r.checkUTF8(text))
}

// Numeral reads a value of kind Numeric, as JSON would spell it.
func (r *Reader) Numeral() []byte {
	w := NewWriter(nil, agent.JSON)
	w.copyNumber(r)
	return w.Close()
}

// Intern returns text, which is UTF-8, as a string, without allocating if it was seen lately.
func (r *Reader) Intern(text []byte) string {
	const maxBytes = 256
	if len(text) > maxBytes {
		return string(text)
	}
	slot := r.slot(text)
	if *slot != string(text) {
		*slot = string(text)
	}
	return *slot
}

// slot returns where a text is kept. It looks only at a text's length and its last 16 bytes. A collision costs no more than an allocation.
func (r *Reader) slot(text []byte) *string {
	const goldenRatio = 0x9e3779b97f4a7c15
	hash := uint64(len(text))
	if len(text) >= 8 {
		middle := len(text) - min(len(text), 16)
		hash += binary.LittleEndian.Uint64(text[middle:])*goldenRatio + binary.LittleEndian.Uint64(text[len(text)-8:])
	} else {
		for _, c := range text {
			hash = hash<<8 | uint64(c)
		}
	}
	high, low := bits.Mul64(hash, goldenRatio)
	return &r.recent[(high^low>>32)%uint64(len(r.recent))]
}

// Binary reads a value of kind Binary. The result shares the input only if that is Owned. A short value in a
// much longer input is copied even so, or an application that keeps it would keep the whole message.
func (r *Reader) Binary() []byte {
	const shortBytes, muchLonger = 4 << 10, 16
	b := r.msgpackBytes()
	if r.owned && len(b) >= min(shortBytes, len(r.data)/muchLonger) {
		return b
	}
	return append([]byte{}, b...)
}

// A Loop is the position inside one array or object.
type Loop struct {
	length int // MessagePack: how many elements there are
	count  int
	end    byte // JSON: the closing bracket
}

// Open enters a value of kind Array or Object. Call Next before each element, and in an object Key before each value.
func (r *Reader) Open() Loop {
	r.depth++
	if r.depth > r.maxDepth {
		r.Fail(agent.Errorf(agent.CodeResourceExhausted, agent.ReasonTooLarge,
			"the message is nested deeper than the limit of %d (Nesting); flatten it", r.maxDepth))
		return Loop{}
	}
	if r.json {
		r.pos++
		return Loop{end: r.data[r.pos-1] + 2} // ']' and '}' are two past their openers
	}
	return Loop{length: r.msgpackLen()}
}

// Next reports whether another element follows, and leaves the array or object if not.
func (r *Reader) Next(l *Loop) bool {
	if r.err != nil {
		return false
	}
	l.count++
	if !r.json {
		if l.count <= l.length {
			return true
		}
		r.depth--
		return false
	}
	c, pos := nonSpace(r.data, r.pos)
	r.pos = pos
	switch {
	case c == l.end:
		r.pos++
		r.depth--
		return false
	case l.count == 1:
	case c == ',':
		_, r.pos = nonSpace(r.data, pos+1)
	default:
		r.malformed(fmt.Sprintf("expected ',' or %q", l.end))
		return false
	}
	return true
}

// Key reads a member's name. The bytes are valid until the next string is read.
func (r *Reader) Key() []byte {
	if r.Kind() != String {
		r.malformed("a member's name must be a string")
		return nil
	}
	key := r.Text()
	if !r.json {
		return key
	}
	c, pos := nonSpace(r.data, r.pos)
	r.pos = pos
	if c != ':' {
		r.malformed("expected ':'")
		return nil
	}
	_, r.pos = nonSpace(r.data, pos+1)
	return key
}

// ErrNotFinite refuses a NaN or an infinity, which JSON cannot carry.
var ErrNotFinite = errors.New("the number is NaN or infinite")

// KindOf returns the type of the value in p, judged by its first byte.
func KindOf(p agent.Payload) Kind {
	for _, c := range p.Bytes {
		if p.Encoding == agent.MessagePack {
			return msgpackKinds[c]
		}
		if !isSpace(c) {
			return jsonKinds[c]
		}
	}
	return Invalid
}

// Members yields the members of the object in p, and nothing if it is not one. It stops at a syntax error.
func Members(p agent.Payload) iter.Seq2[string, agent.Payload] {
	return func(yield func(string, agent.Payload) bool) {
		if KindOf(p) != Object {
			return
		}
		r := NewReader(p, MaxNesting)
		defer r.Close()
		r.Kind()
		for l := r.Open(); r.Next(&l); {
			name := r.Intern(r.Key())
			if member := r.Skip(); r.err != nil || !yield(name, member) {
				return
			}
		}
	}
}

// Member returns the member of the object in p that has the given name, or an empty Payload.
func Member(p agent.Payload, name string) agent.Payload {
	for key, member := range Members(p) {
		if key == name {
			return member
		}
	}
	return agent.Payload{}
}

// StringOf returns the string in p, if p is one.
func StringOf(p agent.Payload) (string, bool) {
	if KindOf(p) != String {
		return "", false
	}
	r := NewReader(p, 0)
	r.Kind()
	s := r.String()
	return s, r.Close() == nil
}

// IntOf returns the integer in p, if p is one.
func IntOf(p agent.Payload) (int64, bool) {
	if KindOf(p) != Numeric {
		return 0, false
	}
	r := NewReader(p, 0)
	r.Kind()
	i, ok := r.Number().Int64()
	return i, r.Close() == nil && ok
}

// Check returns an error unless p is one well-formed value within the nesting limit.
func Check(p agent.Payload, nesting int) error {
	r := NewReader(p, nesting)
	r.Skip()
	return r.Close()
}
