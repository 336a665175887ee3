package step

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"unsafe"

	"github.com/agentsurface/agentsurface/geometry/r3"
)

// entity is one record's cleaned text: NAME(...), or for a complex one
// (NAME(...)NAME(...)). Its methods panic with an *Error; see attempt.
type entity struct {
	file     *file
	id, line int
	text     []byte
}

func (e entity) fail(format string, args ...any) {
	panic(&Error{e.line, e.id, fmt.Sprintf(format, args...)})
}

// must fails if err is not nil.
func (e entity) must(err error) {
	if err != nil {
		e.fail("%s: %v", e.kind(), err)
	}
}

// view returns b as a string without copying it. The file's text no longer
// changes, and whatever goes into the model is copied.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// simple returns the name and arguments. The name of a complex entity is empty.
func (e entity) simple() (string, args) {
	open := bytes.IndexByte(e.text, '(')
	if open <= 0 || e.text[len(e.text)-1] != ')' {
		return "", args{owner: e}
	}
	return view(e.text[:open]), args{e, e.text[open+1 : len(e.text)-1]}
}

// kind names the entity for a message.
func (e entity) kind() string {
	name, _ := e.simple()
	if name == "" {
		eachPart(e.text, func(part, _ []byte) bool {
			if len(part) > len(name) && !bytes.HasSuffix(part, []byte("_ITEM")) {
				name = view(part)
			}
			return true
		})
	}
	return string([]byte(name[:min(len(name), 80)]))
}

// eachPart visits the names and arguments of a complex entity until visit returns false.
func eachPart(text []byte, visit func(name, arguments []byte) bool) {
	for rest := text[1:]; ; {
		open := bytes.IndexByte(rest, '(')
		if open < 0 {
			return
		}
		end := open + closing(rest[open:])
		if end >= len(rest) || !visit(bytes.TrimLeft(rest[:open], ","), rest[open+1:end]) {
			return
		}
		rest = rest[end+1:]
	}
}

// closing returns the index of the parenthesis that closes text[0], or len(text).
func closing(text []byte) int {
	depth, quoted := 0, false
	for i, c := range text {
		switch {
		case c > ')':
		case c == '\'':
			quoted = !quoted
		case quoted:
		case c == '(':
			depth++
		case c == ')':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(text)
}

// part returns the attributes that a type adds to its supertypes. In a simple
// entity of that name they follow as many inherited ones.
func (e entity) part(name string, inherited int) (own args, ok bool) {
	if simple, a := e.simple(); simple != "" {
		return a.after(inherited), simple == name
	}
	eachPart(e.text, func(part, arguments []byte) bool {
		own, ok = args{e, arguments}, string(part) == name
		return !ok
	})
	return own, ok
}

// is reports whether the entity is, or has a part that is, one of the named types.
func (e entity) is(names ...string) bool {
	for _, name := range names {
		if _, ok := e.part(name, 0); ok {
			return true
		}
	}
	return false
}

// as returns the attributes that the type name adds, in an entity of that type
// or of any subtype. It trusts that a simple entity is one.
func (e entity) as(name string, inherited int) args {
	own, ok := e.part(name, inherited)
	if !ok && e.text[0] == '(' {
		e.fail("it is a %s where a %s is needed", e.kind(), name)
	}
	return own
}

// need is like as, but a simple entity must be of that type or a listed subtype.
func (e entity) need(name string, inherited int, subtypes ...string) args {
	own, ok := e.part(name, inherited)
	if !ok && (e.text[0] == '(' || !e.is(subtypes...)) {
		e.fail("it is a %s where a %s is needed", e.kind(), name)
	}
	return own
}

// label returns the name of a representation item, or nothing.
func (e entity) label() (name string) {
	_ = attempt(func() { name = e.as("REPRESENTATION_ITEM", 0).text(0) })
	return name
}

// args is a list of values, separated by commas, without its parentheses.
type args struct {
	owner entity
	raw   []byte
}

// cut returns the first value, and the rest.
func (a args) cut() (value []byte, rest args) {
	raw := a.raw
	for i := 0; i < len(raw); i++ {
		switch c := raw[i]; {
		case c > ',':
		case c == ',':
			return raw[:i], args{a.owner, raw[i+1:]}
		case c == '(':
			i += closing(raw[i:])
		case c == '\'':
			i += 1 + max(bytes.IndexByte(raw[i+1:], '\''), 0)
		}
	}
	return raw, args{owner: a.owner}
}

// after drops the first n values.
func (a args) after(n int) args {
	for range n {
		_, a = a.cut()
	}
	return a
}

// each visits every value, as a list of its own, so that index 0 reads it.
func (a args) each(visit func(args)) {
	for len(a.raw) > 0 {
		value, rest := a.cut()
		visit(args{a.owner, value})
		a = rest
	}
}

func (a args) value(i int) []byte {
	value, _ := a.after(i).cut()
	return value
}

func (a args) bad(value []byte, want string) {
	a.owner.fail("%s has %q where it needs %s", a.owner.kind(), value[:min(len(value), 40)], want)
}

// omitted reports whether value i is left out or derived.
func (a args) omitted(i int) bool {
	v := a.value(i)
	return len(v) == 0 || len(v) == 1 && (v[0] == '$' || v[0] == '*')
}

// untyped strips a type's name from a value such as LENGTH_MEASURE(1.).
func untyped(v []byte) []byte {
	if len(v) > 0 && v[0] >= 'A' && v[len(v)-1] == ')' {
		return v[bytes.IndexByte(v, '(')+1 : len(v)-1]
	}
	return v
}

func (a args) isRef(i int) bool { return bytes.HasPrefix(a.value(i), []byte("#")) }

func (a args) ref(i int) entity {
	v := a.value(i)
	if len(v) < 2 || v[0] != '#' {
		a.bad(v, "a reference such as #12")
	}
	id, n := digits(v[1:])
	if n != len(v)-1 {
		a.bad(v, "a reference such as #12")
	}
	e, ok := a.owner.file.find(id)
	if !ok {
		a.owner.fail("%s refers to #%d, which is missing or damaged", a.owner.kind(), id)
	}
	return e
}

func (a args) list(i int) args {
	v := untyped(a.value(i))
	if len(v) == 1 && v[0] == '$' {
		return args{owner: a.owner}
	}
	if len(v) < 2 || v[0] != '(' || v[len(v)-1] != ')' {
		a.bad(v, "a list")
	}
	return args{a.owner, v[1 : len(v)-1]}
}

// largest bounds every number, so that products of a few of them stay finite.
const largest = 1e30

func (a args) real(i int) float64 { return a.number(untyped(a.value(i))) }

func (a args) number(v []byte) float64 {
	x, err := strconv.ParseFloat(view(v), 64)
	if err != nil {
		// Fortran writes its exponents with a D.
		x, err = strconv.ParseFloat(string(bytes.Replace(v, []byte("D"), []byte("E"), 1)), 64)
	}
	if err != nil || !(math.Abs(x) <= largest) {
		a.bad(v, "a number")
	}
	return x
}

func (a args) integer(i int) int {
	x := a.real(i)
	if x != math.Trunc(x) || math.Abs(x) > math.MaxInt32 {
		a.bad(a.value(i), "a whole number")
	}
	return int(x)
}

func (a args) reals() (out []float64) {
	a.each(func(v args) { out = append(out, v.real(0)) })
	return out
}

// vec reads a list of two or three numbers.
func (a args) vec() r3.Vec {
	x, rest := a.cut()
	y, rest := rest.cut()
	z, rest := rest.cut()
	if len(rest.raw) > 0 {
		a.bad(a.raw, "three coordinates")
	}
	if len(z) == 0 {
		return r3.V(a.number(x), a.number(y), 0)
	}
	return r3.V(a.number(x), a.number(y), a.number(z))
}

// flag reads a logical. Unknown and omitted count as true.
func (a args) flag(i int) bool {
	switch v := a.value(i); string(v) {
	case ".T.", ".TRUE.", ".U.", ".UNKNOWN.", "$", "*":
	case ".F.", ".FALSE.":
		return false
	default:
		a.bad(v, ".T. or .F.")
	}
	return true
}

// text reads a string. Anything else counts as an empty one.
func (a args) text(i int) string {
	v := untyped(a.value(i))
	if len(v) < 2 || v[0] != '\'' {
		return ""
	}
	return decode(v[1 : len(v)-1])
}
