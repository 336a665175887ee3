// Package typed compiles a Go type, once, into a Plan that gives its JSON Schema, decodes and validates it, and
// encodes it. All three come from the one description, so they cannot disagree, in JSON or in MessagePack.
//
// Names follow the json tag. A field is required unless it is a pointer, has omitempty or omitzero, or has a default.
// These tags add to the schema and are enforced: jsonschema (the description), enum, minimum, maximum,
// exclusiveMinimum, minItems, maxItems, minLength, default and example.
package typed

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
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
)

// A Plan is the compiled form of one type.
type Plan struct {
	typ        reflect.Type
	form       form
	elem       *Plan
	fields     []field
	positional bool
	firstV2    int // the first slot that may be left off
	slots      int
}

type field struct {
	name      string
	index     []int
	plan      *Plan
	keys      [2][]byte // the name, encoded in each encoding
	omitEmpty bool
	omitZero  bool
	required  bool
	slot      string
	rules     *rules

	description string
	fallback    []byte // the default, as JSON
	example     []byte
}

// rules constrain a field. Bounds on numbers and enum apply to the elements of a list.
type rules struct {
	enum                               []string
	minimum, maximum, exclusiveMinimum *float64
	minItems, maxItems, minLength      *float64
}

// forElements returns the rules that pass from a list to its elements.
func (r *rules) forElements() *rules {
	if r == nil || r.minItems == nil && r.maxItems == nil {
		return r
	}
	inner := *r
	inner.minItems, inner.maxItems = nil, nil
	return &inner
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
		if err := plan.checkSamples(); err != nil {
			return nil, err
		}
	}
	for t, plan := range seen {
		plans.Store(t, plan)
	}
	return p, nil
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
	case kind >= reflect.Uint && kind <= reflect.Uint64:
		p.form = formUint
	case kind == reflect.Float32 || kind == reflect.Float64:
		p.form = formFloat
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
		if key := reflect.Zero(t.Key()); key.Kind() != reflect.String && !key.CanInt() && !key.CanUint() {
			return nil, fmt.Errorf("a map's keys must be strings or integers, not %s", t.Key())
		}
		p.form = formMap
		p.elem, err = compile(t.Elem(), seen)
	case kind == reflect.Struct:
		p.form = formStruct
		err = p.compileStruct(seen)
	default:
		err = fmt.Errorf("%s cannot be encoded; tag the field `json:\"-\"` or change its type", t)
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
		if p.find([]byte(f.name), 0) != i {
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
	const deepestEmbedding = 16 // a struct that embeds a pointer to itself would never end
	if len(path) > deepestEmbedding {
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
			f := field{name: name, index: index}
			if name == "" {
				f.name = sf.Name
			}
			err = f.compile(sf, strings.Split(options, ","), seen)
			p.fields = append(p.fields, f)
		}
		if err != nil {
			return fmt.Errorf("field %s.%s: %w", t.Name(), sf.Name, err)
		}
	}
	return nil
}

func (f *field) compile(sf reflect.StructField, options []string, seen map[reflect.Type]*Plan) (err error) {
	if slices.Contains(options, "string") {
		return errors.New(`the json option "string" is not supported; 64-bit integers travel exactly without it`)
	}
	if f.plan, err = compile(sf.Type, seen); err != nil {
		return err
	}
	f.omitEmpty, f.omitZero = slices.Contains(options, "omitempty"), slices.Contains(options, "omitzero")
	f.description, f.slot = sf.Tag.Get("jsonschema"), sf.Tag.Get("slot")
	f.fallback, f.example = f.sample(sf.Tag, "default"), f.sample(sf.Tag, "example")
	f.required = !f.omitEmpty && !f.omitZero && f.fallback == nil && sf.Type.Kind() != reflect.Pointer
	f.keys[agent.JSON] = append(value.AppendQuoted(nil, f.name), ':')
	w := value.NewWriter(nil, agent.MessagePack)
	w.String(f.name)
	f.keys[agent.MessagePack] = w.Close()
	return f.compileRules(sf.Tag)
}

// sample returns a tag's value as JSON. A string needs no quotes in the tag.
func (f *field) sample(tag reflect.StructTag, key string) []byte {
	text, ok := tag.Lookup(key)
	if !ok {
		return nil
	}
	if form := f.plan.direct().form; form == formString || form == formText || form == formBytes {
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

// leaf returns the plan behind any pointers and lists.
func (p *Plan) leaf() *Plan {
	for range value.MaxNesting {
		if p.form != formPointer && p.form != formList || p.elem == nil {
			break
		}
		p = p.elem
	}
	return p
}

func (f *field) compileRules(tag reflect.StructTag) error {
	var r rules
	leaf := f.plan.leaf().form
	numeric := leaf == formInt || leaf == formUint || leaf == formFloat
	list := f.plan.direct().form == formList
	for _, bound := range []struct {
		key     string
		into    **float64
		applies bool
	}{
		{"minimum", &r.minimum, numeric}, {"maximum", &r.maximum, numeric},
		{"exclusiveMinimum", &r.exclusiveMinimum, numeric},
		{"minItems", &r.minItems, list}, {"maxItems", &r.maxItems, list}, {"minLength", &r.minLength, leaf == formString},
	} {
		text, ok := tag.Lookup(bound.key)
		if !ok {
			continue
		}
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || !bound.applies || !json.Valid([]byte(text)) {
			return fmt.Errorf("the tag %s:%q does not fit a %s", bound.key, text, f.plan.typ)
		}
		*bound.into, f.rules = &n, &r
	}
	if text, ok := tag.Lookup("enum"); ok {
		for choice := range strings.SplitSeq(text, ",") {
			choice = strings.TrimSpace(choice)
			n, err := strconv.ParseFloat(choice, 64)
			if numeric && err == nil {
				choice = formatNumber(n)
			} else if leaf != formString && leaf != formText {
				return fmt.Errorf("the tag enum:%q does not fit a %s", text, f.plan.typ)
			}
			r.enum, f.rules = append(r.enum, choice), &r
		}
	}
	if r.minimum != nil && r.maximum != nil && *r.minimum > *r.maximum {
		return errors.New("its minimum is above its maximum")
	}
	return nil
}

func formatNumber(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

// checkSamples proves that each default and example is itself a valid value.
func (p *Plan) checkSamples() error {
	for i := range p.fields {
		f := &p.fields[i]
		for _, sample := range [][]byte{f.fallback, f.example} {
			if sample == nil {
				continue
			}
			if err := f.plan.decodeJSON(sample, reflect.New(f.plan.typ).Elem(), f.rules, false); err != nil {
				return fmt.Errorf("field %s.%s: its default or example %s is wrong: %w",
					p.typ.Name(), p.typ.FieldByIndex(f.index).Name, sample, err)
			}
		}
	}
	return nil
}

// find returns the index of the field with that name, or -1. Members mostly come in order, so it starts at a guess.
func (p *Plan) find(name []byte, guess int) int {
	for n := range p.fields {
		if i := (guess + n) % len(p.fields); p.fields[i].name == string(name) {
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
