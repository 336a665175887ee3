package typed

// Decoding validates as it goes, in one pass. A refusal names the path of the value at fault.

import (
	"bytes"
	"encoding"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/value"
)

// A FieldError says which value is wrong, and how.
type FieldError struct {
	Path    string // as in "units[2].at"; empty for the whole value
	Problem string
}

func (e *FieldError) Error() string {
	if e.Path == "" {
		return "the value " + e.Problem
	}
	return e.Path + " " + e.Problem
}

func wrong(format string, args ...any) error {
	return &FieldError{Problem: fmt.Sprintf(format, args...)}
}

// within prefixes err's path with a member's name or an "[index]".
func within(step string, err error) error {
	const longestPath = 200 // keeps the report of a cyclic value readable
	e, ok := errors.AsType[*FieldError](err)
	switch {
	case !ok || len(e.Path) > longestPath:
	case e.Path == "" || e.Path[0] == '[':
		e.Path = step + e.Path
	default:
		e.Path = step + "." + e.Path
	}
	return err
}

func element(i int) string { return "[" + strconv.Itoa(i) + "]" }

// Strictness says how much a decoder forgives.
type Strictness uint8

const (
	// Strict enforces the schema.
	Strict Strictness = iota
	// Lenient also lets a string stand for the value that it spells.
	Lenient
	// Trusting reads another program's output: nothing is required, and no default or rule applies.
	Trusting
)

// Unmarshal decodes p into what target points to, trusting it.
func Unmarshal(p agent.Payload, target any) error {
	v := reflect.ValueOf(target)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return fmt.Errorf("cannot decode into %T: it must be a non-nil pointer", target)
	}
	plan, err := For(v.Type().Elem())
	if err != nil {
		return err
	}
	return plan.Decode(p, v.Elem(), Trusting)
}

// Decode reads p into v, which must be settable. No payload, or a null, stands for an empty object.
func (p *Plan) Decode(payload agent.Payload, v reflect.Value, strictness Strictness) error {
	if strictness != Trusting && (len(payload.Bytes) == 0 || value.KindOf(payload) == value.Null) {
		payload = agent.Payload{Bytes: emptyObject}
	}
	d := decoder{value.NewReader(payload, value.MaxNesting), strictness}
	return d.finish(d.decode(p, v, nil))
}

var emptyObject = []byte("{}")

func (p *Plan) decodeJSON(text []byte, v reflect.Value, r *rules, lenient bool) error {
	d := decoder{Reader: value.NewReader(agent.Payload{Bytes: text}, value.MaxNesting)}
	if lenient {
		d.strictness = Lenient
	}
	return d.finish(d.decode(p, v, r))
}

type decoder struct {
	*value.Reader
	strictness Strictness
}

// finish prefers a syntax error to the wrong value that it caused.
func (d decoder) finish(err error) error {
	if err != nil {
		d.Fail(err)
	}
	return d.Close()
}

func (d decoder) decode(p *Plan, v reflect.Value, r *rules) error {
	kind := d.Kind()
	if kind == value.Null && (d.strictness == Trusting || p.form == formPointer || p.form == formAny) {
		d.Skip()
		v.SetZero()
		return nil
	}
	switch {
	case kind == value.Invalid:
		return d.Err()
	case p.form == formPointer:
		d.Charge(int(p.elem.typ.Size()))
		v.Set(reflect.New(p.elem.typ))
		return d.decode(p.elem, v.Elem(), r)
	case p.form == formAny:
		return d.decodeAny(v)
	case p.form == formPayload || p.form == formJSON:
		return d.decodeOpaque(p, v)
	case p.form == formInstant:
		return d.decodeInstant(kind, v)
	case p.form == formBytes && kind == value.Binary:
		v.SetBytes(d.Binary())
		return nil
	case kind == value.String:
		return d.decodeString(p, v, r)
	case p.form == formBool && kind == value.Bool:
		v.SetBool(d.Bool())
		return nil
	case (p.form == formInt || p.form == formUint || p.form == formFloat) && kind == value.Numeric:
		return setNumber(p, v, d.Number(), r)
	case p.form == formList && kind == value.Array:
		return d.decodeList(p, v, r)
	case p.form == formMap && kind == value.Object:
		return d.decodeMap(p, v)
	case p.form == formStruct && kind == value.Object:
		return d.decodeStruct(p, v)
	case p.positional && kind == value.Array && !d.IsJSON():
		return d.decodeSlots(p, v)
	}
	return wrong("must be %s, not %s", p.expects(), kind)
}

// expects describes the type for a refusal.
func (p *Plan) expects() string {
	switch p.form {
	case formBool:
		return "true or false"
	case formInt, formUint:
		return "an integer"
	case formFloat:
		return "a number"
	case formString, formText:
		return "a string"
	case formBytes:
		return "bytes (base64 in JSON)"
	case formList:
		if p.typ.Kind() == reflect.Array {
			return fmt.Sprintf("an array of %d %s", p.typ.Len(), p.elem.plural())
		}
		return "an array of " + p.elem.plural()
	}
	return "an object"
}

func (p *Plan) plural() string {
	switch p.direct().form {
	case formInt, formUint:
		return "integers"
	case formFloat:
		return "numbers"
	case formString:
		return "strings"
	}
	return "values"
}

// excerpt quotes the start of a client's text.
func excerpt(text []byte) string {
	const longest = 40
	if len(text) > longest {
		return strconv.Quote(strings.ToValidUTF8(string(text[:longest]), "")) + "..."
	}
	return strconv.Quote(string(text))
}

func (d decoder) decodeString(p *Plan, v reflect.Value, r *rules) error {
	text := d.Text()
	if r != nil && (p.form == formString || p.form == formText) {
		if r.enum != nil && !slices.Contains(r.enum, string(text)) {
			return wrong("must be one of %s, not %s", strings.Join(r.enum, ", "), excerpt(text))
		}
		if r.minLength != nil && float64(utf8.RuneCount(text)) < *r.minLength {
			return wrong("must have at least %v characters", *r.minLength)
		}
	}
	switch p.form {
	case formString:
		v.SetString(d.Intern(text))
		return nil
	case formBytes:
		b, err := base64.StdEncoding.AppendDecode([]byte{}, text)
		if err != nil {
			return wrong("must be base64: %v", err)
		}
		v.SetBytes(b)
		return nil
	case formText:
		u, ok := v.Addr().Interface().(encoding.TextUnmarshaler)
		if !ok {
			return wrong("cannot be read: %s has no UnmarshalText", p.typ)
		}
		if err := u.UnmarshalText(text); err != nil {
			return wrong("is not valid: %v", err)
		}
		return nil
	}
	if d.strictness == Lenient {
		spelled := Unquote(text, p.form == formBool, p.form == formList)
		if kind := value.KindOf(agent.Payload{Bytes: spelled}); kind != value.String {
			err := p.decodeJSON(spelled, v, r, true)
			if _, isField := errors.AsType[*FieldError](err); err == nil || isField {
				return err
			}
		}
	}
	return wrong("must be %s, not the string %s", p.expects(), excerpt(text))
}

// Unquote returns the JSON that a lenient client's string spells: yes and 1 for a boolean, and 1,2,3 for a list.
func Unquote(text []byte, boolean, list bool) []byte {
	text = bytes.TrimSpace(text)
	if boolean {
		switch strings.ToLower(string(text)) {
		case "true", "1", "yes":
			return []byte("true")
		case "false", "0", "no":
			return []byte("false")
		}
	}
	if list && !bytes.HasPrefix(text, []byte("[")) {
		return slices.Concat([]byte("["), text, []byte("]"))
	}
	return text
}

func setNumber(p *Plan, v reflect.Value, n value.Number, r *rules) error {
	if math.IsNaN(n.Float) || math.IsInf(n.Float, 0) {
		return wrong("must be a finite number")
	}
	if r != nil {
		switch {
		case r.minimum != nil && r.maximum != nil && (n.Float < *r.minimum || n.Float > *r.maximum):
			return wrong("must be from %s to %s, not %v", formatNumber(*r.minimum), formatNumber(*r.maximum), n.Float)
		case r.minimum != nil && n.Float < *r.minimum:
			return wrong("must be at least %s, not %v", formatNumber(*r.minimum), n.Float)
		case r.maximum != nil && n.Float > *r.maximum:
			return wrong("must be at most %s, not %v", formatNumber(*r.maximum), n.Float)
		case r.exclusiveMinimum != nil && n.Float <= *r.exclusiveMinimum:
			return wrong("must be above %s, not %v", formatNumber(*r.exclusiveMinimum), n.Float)
		case r.enum != nil && !slices.Contains(r.enum, formatNumber(n.Float)):
			return wrong("must be one of %s, not %v", strings.Join(r.enum, ", "), n.Float)
		}
	}
	switch p.form {
	case formFloat:
		if !v.OverflowFloat(n.Float) {
			v.SetFloat(n.Float)
			return nil
		}
	case formInt:
		if i, ok := n.Int64(); ok && !v.OverflowInt(i) {
			v.SetInt(i)
			return nil
		}
	default:
		if u, negative, ok := n.Whole(); ok && (!negative || u == 0) && !v.OverflowUint(u) {
			v.SetUint(u)
			return nil
		}
	}
	return wrong("must be %s that fits %s, not %v", p.expects(), p.typ.Kind(), n.Float)
}

func (d decoder) decodeList(p *Plan, v reflect.Value, r *rules) error {
	fixed, n := v.Kind() == reflect.Array, 0
	if !fixed {
		v.Set(reflect.MakeSlice(p.typ, 0, 0))
	}
	inner := r.forElements()
	for l := d.Open(); d.Next(&l); n++ {
		if !fixed {
			d.Charge(int(p.elem.typ.Size()))
			v.Grow(1)
			v.SetLen(n + 1)
		} else if n >= v.Len() {
			d.Skip()
			continue
		}
		if err := d.decode(p.elem, v.Index(n), inner); err != nil {
			return within(element(n), err)
		}
	}
	switch {
	case fixed && n != v.Len():
		return wrong("must be %s, but has %d", p.expects(), n)
	case r == nil:
	case r.minItems != nil && float64(n) < *r.minItems:
		return wrong("must have at least %v elements, but has %d", *r.minItems, n)
	case r.maxItems != nil && float64(n) > *r.maxItems:
		return wrong("must have at most %v elements, but has %d", *r.maxItems, n)
	}
	return nil
}

// mapEntryBytes is roughly what a Go map spends on an entry, beside its value.
const mapEntryBytes = 48

func (d decoder) decodeMap(p *Plan, v reflect.Value) error {
	v.Set(reflect.MakeMap(p.typ))
	for l := d.Open(); d.Next(&l); {
		d.Charge(mapEntryBytes + int(p.elem.typ.Size()))
		name := d.Intern(d.Key())
		key, elem := reflect.New(p.typ.Key()).Elem(), reflect.New(p.elem.typ).Elem()
		if key.Kind() == reflect.String {
			key.SetString(name)
		} else if json.Unmarshal([]byte(name), key.Addr().Interface()) != nil {
			return wrong("must have integers as keys, not %s", excerpt([]byte(name)))
		}
		if v.MapIndex(key).IsValid() {
			return within(name, wrong("is given twice"))
		}
		if err := d.decode(p.elem, elem, nil); err != nil {
			return within(name, err)
		}
		v.SetMapIndex(key, elem)
	}
	return nil
}

// in returns the field inside v, allocating any embedded pointer on the way.
func (f *field) in(v reflect.Value) reflect.Value {
	for _, i := range f.index {
		if v.Kind() == reflect.Pointer {
			if v.IsNil() {
				v.Set(reflect.New(v.Type().Elem()))
			}
			v = v.Elem()
		}
		v = v.Field(i)
	}
	return v
}

func (d decoder) decodeStruct(p *Plan, v reflect.Value) error {
	const absent, empty, given = 0, 1, 2
	var few [32]uint8
	state := few[:]
	if len(p.fields) > len(few) {
		state = make([]uint8, len(p.fields))
	}
	next := 0
	for l := d.Open(); d.Next(&l); {
		key := d.Key()
		i := p.find(key, next)
		if i < 0 && d.strictness == Trusting {
			i = p.findUntagged(key)
		}
		if i < 0 {
			d.Skip()
			continue
		}
		f := &p.fields[i]
		if next = i + 1; state[i] != absent {
			return within(f.name, wrong("is given twice"))
		}
		if state[i] = empty; d.skipEmpty(f) {
			continue
		}
		state[i] = given
		rules := f.rules
		if d.strictness == Trusting {
			rules = nil
		}
		if err := d.decode(f.plan, f.in(v), rules); err != nil {
			return within(f.name, err)
		}
	}
	for i := range p.fields {
		switch f := &p.fields[i]; {
		case state[i] == given || d.strictness == Trusting:
		case f.required:
			return within(f.name, wrong("is missing"))
		case f.fallback != nil:
			if err := f.plan.decodeJSON(f.fallback, f.in(v), nil, false); err != nil {
				return within(f.name, err)
			}
		}
	}
	return nil
}

// skipEmpty passes over a member that stands for no value: a null, or a lenient client's "" for what is not text.
func (d decoder) skipEmpty(f *field) bool {
	form := f.plan.direct().form
	switch d.Kind() {
	case value.Null:
		if form == formAny || form == formJSON || form == formPayload {
			return false
		}
		d.Skip()
		return true
	case value.String:
		return d.strictness == Lenient && form != formString && form != formBytes && form != formAny && d.SkipEmptyString()
	}
	return false
}

// decodeSlots reads a fixed layout, which may be shorter or longer than ours.
func (d decoder) decodeSlots(p *Plan, v reflect.Value) error {
	i := 0
	for l := d.Open(); d.Next(&l); i++ {
		if i >= p.slots {
			d.Skip()
		} else if f := &p.fields[i]; !d.skipEmpty(f) {
			if err := d.decode(f.plan, f.in(v), nil); err != nil {
				return within(f.name, err)
			}
		}
	}
	return nil
}
