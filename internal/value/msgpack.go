package value

// The MessagePack half of Reader. The library decodes headers and scalars; strings and bytes are sliced from the
// input, after their length is checked against it.

import (
	"io"
	"unicode/utf8"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

var msgpackKinds = func() (kinds [256]Kind) {
	for i := range kinds {
		switch c := byte(i); {
		case msgpcode.IsFixedNum(c), c >= msgpcode.Float && c <= msgpcode.Int64:
			kinds[i] = Numeric
		case msgpcode.IsFixedMap(c), c == msgpcode.Map16, c == msgpcode.Map32:
			kinds[i] = Object
		case msgpcode.IsFixedArray(c), c == msgpcode.Array16, c == msgpcode.Array32:
			kinds[i] = Array
		case msgpcode.IsString(c):
			kinds[i] = String
		case msgpcode.IsBin(c):
			kinds[i] = Binary
		case msgpcode.IsExt(c):
			kinds[i] = Extension
		case c == msgpcode.True, c == msgpcode.False:
			kinds[i] = Bool
		case c == msgpcode.Nil:
			kinds[i] = Null
		}
	}
	return kinds
}()

// source is the input. As an io.ByteScanner it keeps the library from buffering ahead.
type source struct {
	data []byte
	pos  int
}

func (s *source) Read(p []byte) (int, error) {
	if s.pos >= len(s.data) {
		return 0, io.ErrUnexpectedEOF
	}
	n := copy(p, s.data[s.pos:])
	s.pos += n
	return n, nil
}

func (s *source) ReadByte() (byte, error) {
	if s.pos >= len(s.data) {
		return 0, io.ErrUnexpectedEOF
	}
	s.pos++
	return s.data[s.pos-1], nil
}

func (s *source) UnreadByte() error {
	s.pos--
	return nil
}

func (r *Reader) check(err error) {
	if err != nil {
		r.malformed(err.Error())
	}
}

// fits reports whether a declared length, of bytes or of elements, can be true.
func (r *Reader) fits(n int, err error) bool {
	r.check(err)
	if n < 0 || n > len(r.data)-r.pos {
		r.malformed("a length runs past the end")
	}
	return r.err == nil
}

func (r *Reader) msgpackLen() (n int) {
	var err error
	if msgpackKinds[r.data[r.pos]] == Object {
		n, err = r.msgpack.DecodeMapLen()
	} else {
		n, err = r.msgpack.DecodeArrayLen()
	}
	if !r.fits(n, err) {
		return 0
	}
	return n
}

func (r *Reader) msgpackBytes() []byte {
	n, err := r.msgpack.DecodeBytesLen()
	if !r.fits(n, err) {
		return nil
	}
	r.pos += n
	return r.data[r.pos-n : r.pos : r.pos]
}

func (r *Reader) msgpackText() []byte {
	text := r.msgpackBytes()
	if !utf8.Valid(text) {
		r.malformed("a string is not UTF-8")
		return nil
	}
	return text
}

func (r *Reader) msgpackNumber() Number {
	switch r.data[r.pos] {
	case msgpcode.Float, msgpcode.Double:
		f, err := r.msgpack.DecodeFloat64()
		r.check(err)
		return Number{Float: f}
	case msgpcode.Uint64:
		u, err := r.msgpack.DecodeUint64()
		r.check(err)
		return Number{Float: float64(u), Magnitude: u, Integer: true}
	}
	i, err := r.msgpack.DecodeInt64()
	r.check(err)
	if i < 0 {
		return Number{Float: float64(i), Magnitude: -uint64(i), Negative: true, Integer: true}
	}
	return Number{Float: float64(i), Magnitude: uint64(i), Integer: true}
}

func (r *Reader) msgpackSkip(kind Kind) {
	switch kind {
	case Null:
		r.pos++
	case Numeric:
		r.msgpackNumber()
	case Extension:
		if _, n, err := r.msgpack.DecodeExtHeader(); r.fits(n, err) {
			r.pos += n
		}
	default:
		r.msgpackBytes()
	}
}
