package value

// The JSON half of Reader. Skipping checks structure; a string's content is checked when it is read.

import (
	"bytes"
	"strconv"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
)

var jsonKinds = func() (kinds [256]Kind) {
	kinds['n'], kinds['t'], kinds['f'], kinds['"'], kinds['['], kinds['{'] = Null, Bool, Bool, String, Array, Object
	for _, c := range "-0123456789" {
		kinds[c] = Numeric
	}
	return kinds
}()

// plain marks the bytes that stand for themselves in a string.
var plain = func() (plain [256]bool) {
	for c := ' '; c < 0x80; c++ {
		plain[c] = c != '"' && c != '\\'
	}
	return plain
}()

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

func (r *Reader) skipSpace() {
	for r.pos < len(r.data) && isSpace(r.data[r.pos]) {
		r.pos++
	}
}

func (r *Reader) consume(c byte) bool {
	r.skipSpace()
	if r.pos < len(r.data) && r.data[r.pos] == c {
		r.pos++
		return true
	}
	return false
}

func (r *Reader) literal(word string) bool {
	if rest := r.data[r.pos:]; len(rest) < len(word) || string(rest[:len(word)]) != word {
		r.malformed("expected " + word)
		return false
	}
	r.pos += len(word)
	return true
}

// jsonQuoted passes over a string and returns it with its quotes.
func (r *Reader) jsonQuoted() []byte {
	start := r.pos
	for end := start + 1; ; end++ {
		i := bytes.IndexByte(r.data[end:], '"')
		if i < 0 {
			r.malformed("a string never ends")
			return nil
		}
		end += i
		slashes := 0
		for r.data[end-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			r.pos = end + 1
			return r.data[start:r.pos]
		}
	}
}

func (r *Reader) jsonText() []byte {
	data, start := r.data, r.pos+1
	end := start
	for end < len(data) && plain[data[end]] {
		end++
	}
	if end < len(data) && data[end] == '"' {
		r.pos = end + 1
		return data[start:end]
	}
	quoted := r.jsonQuoted()
	if quoted == nil {
		return nil
	}
	var err error
	if r.scratch, err = jsontext.AppendUnquote(r.scratch[:0], quoted); err != nil {
		r.pos = start
		r.malformed("a string has a bad escape, a control character or invalid UTF-8")
		return nil
	}
	return r.scratch
}

// jsonNumeral passes over a number and returns its text.
func (r *Reader) jsonNumeral() (text []byte, integer bool) {
	data, i := r.data, r.pos
	at := func(a, b byte) bool { return i < len(data) && (data[i] == a || data[i] == b) }
	digits := func() bool {
		from := i
		for i < len(data) && data[i]-'0' <= 9 {
			i++
		}
		return i > from
	}
	if at('-', '-') {
		i++
	}
	ok := true
	if integer = true; at('0', '0') {
		i++
	} else {
		ok = digits()
	}
	if ok && at('.', '.') {
		i++
		ok, integer = digits(), false
	}
	if ok && at('e', 'E') {
		if i++; at('+', '-') {
			i++
		}
		ok, integer = digits(), false
	}
	if !ok {
		r.malformed("a number lacks digits")
		return nil, false
	}
	text, r.pos = data[r.pos:i], i
	return text, integer
}

func (r *Reader) jsonNumber() Number {
	text, integer := r.jsonNumeral()
	if text == nil {
		return Number{}
	}
	s := unsafe.String(&text[0], len(text)) // strconv copies what it keeps
	if integer {
		n := Number{Negative: s[0] == '-', Integer: true}
		digits, sign := s, 1.0
		if n.Negative {
			digits, sign = s[1:], -1
		}
		var err error
		if n.Magnitude, err = strconv.ParseUint(digits, 10, 64); err == nil {
			n.Float = sign * float64(n.Magnitude)
			return n
		}
	}
	f, _ := strconv.ParseFloat(s, 64) // the syntax is checked; out of range gives an infinity, which callers refuse
	return Number{Float: f}
}
