// Package typed compiles a Go type, once, into a Plan that gives its JSON Schema, decodes and validates it, and
// encodes it. All three come from the one description, so they cannot disagree, in JSON or in MessagePack.
//
// Compiling ends in a function for each type that works on addresses and offsets, so that structs, lists and scalars
// cost a call no reflection. Package surface documents the tags and the methods that a type may have.
package typed

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/value"
)

// Positional, as the type of a blank first field, makes a struct one of the wire's fixed layouts: an array in
// MessagePack, with every field optional. The tag slot:"v2" marks the first of the slots that are left off while all
// are empty, and slot:"-" a member that exists in JSON only. With omitempty an empty slot is nil, or zero for a
// number, a boolean or a list; slot:"text" keeps an empty string.
type Positional struct{}

// Instant is a time in a fixed layout: ISO 8601 in JSON, and [timestamp, offset in minutes] in MessagePack.
type Instant time.Time

type form uint8

const (
	formBool form = iota
	formInt
	formUint
	formFloat
	formString
	formBytes
	formList
	formMap
	formStruct
	formPointer
	formAny
	formPayload // agent.Payload: encoded already
	formJSON    // has MarshalJSON or UnmarshalJSON
	formText    // has MarshalText or UnmarshalText
	formInstant
	formQuoted // a scalar inside a string, for the json option "string"
	formExtended
)

// A Plan is the compiled form of one type.
type Plan struct {
	typ        reflect.Type
	form       form
	elem       *Plan
	key        *Plan // of a map
	fields     []field
	packed     []packedField
	isFloat64  bool // and nothing more: it has no method that we call
	positional bool
	firstV2    int // the first slot that may be left off
	slots      int
	enum       []string        // from the type's Enum method
	ownSchema  json.RawMessage // from its JSONSchema method

	encode encodeFunc
	decode decodeFunc
}

type field struct {
	// The field lies at offset, behind any embedded pointers. What each call reads comes first, to share cache lines.
	embedded   []embedding
	offset     uintptr
	shortcut   shortcut
	length     int                // of an array with a shortcut
	omitted    func(address) bool // nil if it never is
	key        value.Key
	decode     *decodeFunc
	setDefault func(address) error

	name      string
	goName    string // as in "Type.Field"
	index     []int
	plan      *Plan
	omitEmpty bool
	omitZero  bool
	required  bool
	slot      string
	rules     *rules
	ignored   []string // why some tags are not enforced

	description string
	fallback    []byte // the default, as JSON
	example     []byte
}

// An embedding is a pointer to an embedded struct.
type embedding struct {
	offset uintptr
	elem   reflect.Type
}

var (
	plans     sync.Map // reflect.Type to *Plan
	compiling sync.Mutex
)

// For returns the plan of t, or an error that names the field which cannot travel.
func For(t reflect.Type) (*Plan, error) {
	if p, ok := plans.Load(t); ok {
		return p.(*Plan), nil
	}
	compiling.Lock()
	defer compiling.Unlock()
	seen := map[reflect.Type]*Plan{}
	p, err := compile(t, seen)
	if err != nil {
		return nil, err
	}
	for _, plan := range seen {
		plan.link()
	}
	for _, plan := range seen {
		for i := range plan.fields {
			plan.fields[i].setDefault = plan.fields[i].newSetDefault()
		}
	}
	for _, plan := range seen {
		if err := plan.checkSamples(); err != nil {
			return nil, err
		}
	}
	for t, plan := range seen {
		plans.Store(t, plan)
	}
	return p, nil
}

// link makes the plan's functions. They reach those of other plans through pointers, since types may be recursive.
func (p *Plan) link() {
	p.encode, p.decode = p.newEncoder(), p.newDecoder(nil)
	for i := range p.fields {
		f := &p.fields[i]
		f.shortcut, f.length = f.plan.shortcut()
		f.omitted, f.decode = f.newOmitted(), f.plan.decoderWith(f.rules)
		p.packed = append(p.packed, f.packed())
	}
}

func implementsEither[A, B any](t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[A]()) || p.Implements(reflect.TypeFor[B]())
}

func compile(t reflect.Type, seen map[reflect.Type]*Plan) (p *Plan, err error) {
	if known, ok := plans.Load(t); ok {
		return known.(*Plan), nil
	}
	if p := seen[t]; p != nil {
		return p, nil
	}
	p = &Plan{typ: t}
	seen[t] = p
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[agent.Payload]():
		p.form = formPayload
	case t == reflect.TypeFor[Extended]():
		p.form = formExtended
	case t == reflect.TypeFor[Instant]():
		p.form = formInstant
	case t == reflect.TypeFor[time.Time]():
		p.form = formText
	case t == reflect.TypeFor[json.Number](), implementsEither[json.Marshaler, json.Unmarshaler](t):
		p.form = formJSON
	case implementsEither[encoding.TextMarshaler, encoding.TextUnmarshaler](t):
		p.form = formText
	case kind == reflect.Bool:
		p.form = formBool
	case kind >= reflect.Int && kind <= reflect.Int64:
		p.form = formInt
	case kind >= reflect.Uint && kind <= reflect.Uintptr:
		p.form = formUint
	case kind == reflect.Float32 || kind == reflect.Float64:
		p.form, p.isFloat64 = formFloat, kind == reflect.Float64 && reflect.PointerTo(t).NumMethod() == 0
	case kind == reflect.String:
		p.form = formString
	case kind == reflect.Interface:
		p.form = formAny
	case kind == reflect.Slice && t.Elem() == reflect.TypeFor[byte]():
		p.form = formBytes
	case kind == reflect.Slice || kind == reflect.Array:
		p.form = formList
		p.elem, err = compile(t.Elem(), seen)
	case kind == reflect.Pointer:
		p.form = formPointer
		p.elem, err = compile(t.Elem(), seen)
	case kind == reflect.Map:
		if !canBeKey(t.Key()) {
			return nil, fmt.Errorf("a map's keys must be strings or integers, or have MarshalText, unlike %s", t.Key())
		}
		p.form = formMap
		if p.key, err = compile(t.Key(), seen); err != nil {
			return nil, err
		}
		p.elem, err = compile(t.Elem(), seen)
	case kind == reflect.Struct:
		p.form = formStruct
		err = p.compileStruct(seen)
	default:
		err = fmt.Errorf("%s cannot be encoded; tag the field `json:\"-\"` or change its type", t)
	}
	if err == nil {
		p.readMethods()
	}
	return p, err
}

func (p *Plan) compileStruct(seen map[reflect.Type]*Plan) error {
	if err := p.addFields(p.typ, nil, seen); err != nil {
		return err
	}
	// As in Go itself, a field hides those of its name that are embedded more deeply.
	all := slices.Clone(p.fields)
	p.fields = slices.DeleteFunc(p.fields, func(f field) bool {
		return slices.ContainsFunc(all, func(g field) bool { return g.name == f.name && len(g.index) < len(f.index) })
	})
	p.firstV2 = -1
	for i := range p.fields {
		f := &p.fields[i]
		if p.find([]byte(f.name)) != i {
			return fmt.Errorf("two fields of %s are named %q", p.typ, f.name)
		}
		if f.slot != "-" {
			p.slots = i + 1
		}
		if strings.HasPrefix(f.slot, "v2") {
			p.firstV2 = i
		}
		f.required = f.required && !p.positional
	}
	return nil
}

func (p *Plan) addFields(t reflect.Type, path []int, seen map[reflect.Type]*Plan) error {
	const maxEmbedding = 16 // a struct that embeds a pointer to itself would never end
	if len(path) > maxEmbedding {
		return fmt.Errorf("%s embeds itself", t)
	}
	for i := range t.NumField() {
		sf := t.Field(i)
		index := append(slices.Clone(path), i)
		name, options, _ := strings.Cut(sf.Tag.Get("json"), ",")
		inner := sf.Type
		if inner.Kind() == reflect.Pointer && sf.IsExported() {
			inner = inner.Elem()
		}
		var err error
		switch {
		case sf.Type == reflect.TypeFor[Positional]():
			p.positional = true
		case sf.Tag.Get("json") == "-":
		case sf.Anonymous && name == "" && inner.Kind() == reflect.Struct:
			err = p.addFields(inner, index, seen)
		case sf.IsExported():
			f := field{name: cmp.Or(name, sf.Name), goName: t.Name() + "." + sf.Name, index: index}
			f.locate(p.typ)
			err = f.compile(sf, strings.Split(options, ","), seen)
			p.fields = append(p.fields, f)
		}
		if err != nil {
			return fmt.Errorf("field %s.%s: %w", t.Name(), sf.Name, err)
		}
	}
	return nil
}

// locate turns the field's index into offsets.
func (f *field) locate(t reflect.Type) {
	for _, i := range f.index {
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
			f.embedded, f.offset = append(f.embedded, embedding{f.offset, t}), 0
		}
		f.offset += t.Field(i).Offset
		t = t.Field(i).Type
	}
}

func (f *field) compile(sf reflect.StructField, options []string, seen map[reflect.Type]*Plan) (err error) {
	f.plan, err = compile(sf.Type, seen)
	if err != nil {
		return err
	}
	if slices.Contains(options, "string") {
		f.plan = f.plan.quoted()
	}
	f.omitEmpty, f.omitZero = slices.Contains(options, "omitempty"), slices.Contains(options, "omitzero")
	f.description, f.slot = sf.Tag.Get("jsonschema"), sf.Tag.Get("slot")
	f.fallback, f.example = f.sample(sf.Tag, "default"), f.sample(sf.Tag, "example")
	f.required = !f.omitEmpty && !f.omitZero && f.fallback == nil && sf.Type.Kind() != reflect.Pointer
	f.key = value.EncodeKey(f.name)
	return f.compileRules(sf.Tag)
}

// quoted returns the plan for the json option "string". As in encoding/json, it changes only a scalar, or a pointer to one.
func (p *Plan) quoted() *Plan {
	var q *Plan
	switch {
	case p.isScalar():
		q = &Plan{typ: p.typ, form: formQuoted, elem: p, enum: p.enum}
	case p.form == formPointer && p.elem != nil && p.elem.isScalar():
		q = &Plan{typ: p.typ, form: formPointer, elem: p.elem.quoted()}
	default:
		return p
	}
	q.link()
	return q
}

func (p *Plan) isNumber() bool   { return p.form == formInt || p.form == formUint || p.form == formFloat }
func (p *Plan) isScalar() bool   { return p.isNumber() || p.form == formBool || p.form == formString }
func (p *Plan) isDuration() bool { return p.typ == reflect.TypeFor[time.Duration]() }

// sample returns a tag's value as JSON. A string needs no quotes in the tag.
func (f *field) sample(tag reflect.StructTag, key string) []byte {
	text, ok := tag.Lookup(key)
	if !ok {
		return nil
	}
	switch p := f.plan.direct(); {
	case p.form == formQuoted && p.elem.form == formString:
		return value.AppendQuoted(nil, value.AppendQuoted(nil, text))
	case p.form == formString, p.form == formText, p.form == formBytes, p.form == formQuoted, p.isDuration() && !json.Valid([]byte(text)):
		return value.AppendQuoted(nil, text)
	}
	return []byte(text)
}

// direct returns the plan behind any pointers.
func (p *Plan) direct() *Plan {
	for p.form == formPointer && p.elem != nil {
		p = p.elem
	}
	return p
}

// leaf returns the plan behind any pointers, lists, maps and quotes.
func (p *Plan) leaf() *Plan {
	for range value.MaxNesting {
		if p.elem == nil {
			break
		}
		p = p.elem
	}
	return p
}

// checkSamples proves that each default and example is itself a valid value.
func (p *Plan) checkSamples() error {
	for i := range p.fields {
		f := &p.fields[i]
		for _, sample := range [][]byte{f.fallback, f.example} {
			if sample == nil {
				continue
			}
			if err := decodeSample(sample, *f.decode, f.plan.allocate()); err != nil {
				return fmt.Errorf("field %s: its default or example %s is wrong: %w", f.goName, sample, err)
			}
		}
	}
	return nil
}

// find returns the index of the field with that name, or -1.
func (p *Plan) find(name []byte) int {
	for i := range p.fields {
		if p.fields[i].name == string(name) {
			return i
		}
	}
	return -1
}

// findUntagged lets a field that goes by its Go name take a member in any letter case, as encoding/json does.
func (p *Plan) findUntagged(name []byte) int {
	for i := range p.fields {
		if own := p.fields[i].name; own[0] >= 'A' && own[0] <= 'Z' && strings.EqualFold(own, string(name)) {
			return i
		}
	}
	return -1
}

// IsObject reports whether every value of the type encodes as an object.
func (p *Plan) IsObject() bool {
	form := p.direct().form
	return form == formStruct || form == formMap
}
