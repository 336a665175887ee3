package typed

// Schemas keep to what every MCP client accepts: one string for each type, items on every array, no $ref and no
// boolean schema. Properties are in the order of the struct's fields. Components gives the same schemas with names.

import (
	"encoding/base64"
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/value"
)

// Direction says whether a schema describes what is accepted or what is produced.
type Direction bool

// The directions. A pointer is optional in an input, and may be null in an output.
const (
	Input  Direction = false
	Output Direction = true
)

// anyValue is the branches of a schema that allows everything, spelled out because clients distrust an empty one.
// For the same reason the items have a keyword that constrains nothing.
const anyValue = `[{"type":"string"},{"type":"number"},{"type":"boolean"},{"type":"null"},{"type":"object"},` +
	`{"type":"array","items":{"minProperties":0}}]`

// Schema returns the type's JSON Schema. A pointer at the root counts as what it points to.
func (p *Plan) Schema(direction Direction) json.RawMessage {
	s := schemer{Writer: value.NewWriter(nil, agent.JSON), direction: direction}
	s.schema(p.direct(), nil, nil)
	return s.Close()
}

type schemer struct {
	*value.Writer
	direction  Direction
	open       []*Plan     // the groups being described, to cut recursion
	components *Components // nil for a flat schema
	within     string      // the component being written, unless an object has been entered since
}

func (s *schemer) text(g *value.Group, key, text string) {
	s.Key(g, key)
	s.String(text)
}

func (s *schemer) raw(g *value.Group, key string, text []byte) {
	s.Key(g, key)
	_ = s.Copy(agent.Payload{Bytes: text}) // ours, or checked when the plan was compiled
}

func (s *schemer) bound(g *value.Group, key string, n *float64) {
	if n != nil {
		s.Key(g, key)
		s.Raw([]byte(formatNumber(*n)))
	}
}

// schema writes one schema object. f, if set, adds a field's annotations.
func (s *schemer) schema(p *Plan, r *rules, f *field) {
	g := s.OpenObject()
	omitsZero := f != nil && f.omitsZero()
	if s.direction == Output && p.form == formPointer && (!omitsZero || p.elem.form == formPointer) {
		s.Key(&g, "anyOf")
		s.Raw([]byte("["))
		s.schema(p.direct(), r, nil)
		s.Raw([]byte(`,{"type":"null"}]`))
	} else {
		s.members(&g, p.direct(), r, omitsZero && p.form != formPointer, f.annotations())
	}
	if f != nil {
		s.annotate(&g, f)
	}
	s.End(&g)
}

func (s *schemer) annotate(g *value.Group, f *field) {
	if f.description != "" {
		s.text(g, "description", f.description)
	}
	if f.fallback != nil {
		s.raw(g, "default", f.fallback)
	}
	if f.example != nil {
		s.raw(g, "examples", slices.Concat([]byte("["), f.example, []byte("]")))
	}
}

// annotations returns the keywords that annotate writes, which replace those of a type's own schema.
func (f *field) annotations() (keywords []string) {
	if f == nil {
		return nil
	}
	for keyword, given := range map[string]bool{"description": f.description != "", "default": f.fallback != nil, "examples": f.example != nil} {
		if given {
			keywords = append(keywords, keyword)
		}
	}
	return keywords
}

// members writes a type's keywords, or the reference to them. omitsZero says that a zero value is never written.
func (s *schemer) members(g *value.Group, p *Plan, r *rules, omitsZero bool, annotated []string) {
	switch {
	case p.ownSchema != nil:
		s.writtenMembers(g, &source{text: p.ownSchema, name: p.typ.Name()}, agent.Payload{Bytes: p.ownSchema}, annotated)
	case s.components != nil && p.typ.Name() != "" && (p.form == formStruct || slices.Contains(s.open, p)):
		s.refer(g, component{typ: p.typ, direction: s.direction}, p.typ.Name(), func(s *schemer, g *value.Group) {
			s.demands(g, p, nil, false)
		})
	default:
		s.demands(g, p, r, omitsZero)
	}
}

// demands writes what the type and its rules demand.
func (s *schemer) demands(g *value.Group, p *Plan, r *rules, omitsZero bool) {
	r = p.withOwnEnum(r)
	switch {
	case r == nil:
		r = new(rules)
	case s.direction == Output: // nothing holds a result to the bounds
		r = &rules{enum: r.enum}
	}
	switch p.form {
	case formBool:
		s.text(g, "type", "boolean")
	case formInt, formUint, formFloat:
		s.number(g, p, r)
	case formString, formText, formInstant:
		s.string(g, p, r)
	case formQuoted:
		s.text(g, "type", "string")
		s.text(g, "pattern", quotedPatterns[p.elem.form])
	case formBytes:
		s.text(g, "type", "string")
		s.text(g, "contentEncoding", "base64")
		s.bound(g, "minLength", base64Length(r.minLength))
		s.bound(g, "maxLength", base64Length(r.maxLength))
	case formList:
		s.list(g, p, r)
	case formMap, formStruct:
		s.object(g, p, r)
	default:
		if p.enum != nil && p.enum[0][0] == '"' && s.direction == Input {
			s.text(g, "type", "string")
		} else if s.components == nil { // a generator does best with the empty schema
			s.raw(g, "anyOf", []byte(anyValue))
		}
	}
	if r.enum != nil && (p.isScalar() || p.form == formText || p.form == formQuoted || p.enum != nil) {
		s.enum(g, p, r.enum, omitsZero)
	}
}

var quotedPatterns = map[form]string{
	formBool: `^(true|false)$`, formInt: `^-?[0-9]+$`, formUint: `^[0-9]+$`,
	formFloat: `^-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?$`, formString: `^".*"$`,
}

func base64Length(bytes *float64) *float64 {
	if bytes == nil {
		return nil
	}
	return new(float64(base64.StdEncoding.EncodedLen(int(*bytes))))
}

func (s *schemer) string(g *value.Group, p *Plan, r *rules) {
	s.text(g, "type", "string")
	if p.form == formInstant || p.typ == reflect.TypeFor[time.Time]() {
		s.text(g, "format", "date-time")
	} else if r.format != "" {
		s.text(g, "format", r.format)
	}
	s.bound(g, "minLength", r.minLength)
	s.bound(g, "maxLength", r.maxLength)
	if r.pattern != nil {
		s.text(g, "pattern", r.pattern.String())
	}
}

func (s *schemer) number(g *value.Group, p *Plan, r *rules) {
	switch {
	case p.isDuration() && s.direction == Input:
		s.raw(g, "anyOf", []byte(`[{"type":"integer","description":"nanoseconds"},{"type":"string","examples":["1.5s"]}]`))
	case p.form == formFloat:
		s.text(g, "type", "number")
	default:
		s.text(g, "type", "integer")
	}
	minimum := r.minimum
	if minimum == nil && p.form == formUint {
		minimum = new(0.0)
	}
	s.bound(g, "minimum", minimum)
	s.bound(g, "exclusiveMinimum", r.exclusiveMinimum)
	s.bound(g, "maximum", r.maximum)
	s.bound(g, "exclusiveMaximum", r.exclusiveMaximum)
	s.bound(g, "multipleOf", r.multipleOf)
}

// enum lists the choices. A result may also hold the zero value, as any field does that was not set.
func (s *schemer) enum(g *value.Group, p *Plan, choices []string, omitsZero bool) {
	scalar := p
	if p.form == formQuoted {
		scalar = p.elem
	}
	if s.direction == Output && !omitsZero {
		if zero, ok := scalar.choice(reflect.Zero(scalar.typ)); ok && !slices.Contains(choices, zero) {
			choices = append(slices.Clip(choices), zero)
		}
	}
	s.Key(g, "enum")
	list := s.OpenArray(-1)
	for _, choice := range choices {
		text := []byte(choice)
		if scalar.form == formString || scalar.form == formText {
			text = value.AppendQuoted(nil, text)
		}
		if p.form == formQuoted {
			text = value.AppendQuoted(nil, text)
		}
		s.Element(&list)
		s.Raw(text)
	}
	s.End(&list)
}

// enter notes that a group is being described, and reports whether a flat schema must stop here because it already was.
func (s *schemer) enter(p *Plan) (recursive bool, leave func()) {
	recursive = s.components == nil && slices.Contains(s.open, p)
	s.open = append(s.open, p)
	return recursive, func() { s.open = s.open[:len(s.open)-1] }
}

func (s *schemer) list(g *value.Group, p *Plan, r *rules) {
	recursive, leave := s.enter(p)
	defer leave()
	s.text(g, "type", "array")
	s.Key(g, "items")
	if recursive && p.leaf().form != formStruct {
		s.Raw([]byte(`{"anyOf":` + anyValue + `}`))
	} else {
		s.schema(p.elem, r.forElements(), nil)
	}
	minItems, maxItems := r.minItems, r.maxItems
	if p.typ.Kind() == reflect.Array {
		minItems = new(float64(p.typ.Len()))
		maxItems = minItems
	}
	s.bound(g, "minItems", minItems)
	s.bound(g, "maxItems", maxItems)
	if r.uniqueItems {
		s.raw(g, "uniqueItems", []byte("true"))
	}
}

func (s *schemer) object(g *value.Group, p *Plan, r *rules) {
	recursive, leave := s.enter(p)
	defer leave()
	defer s.apart()()
	s.text(g, "type", "object")
	switch {
	case recursive:
	case p.form == formStruct:
		s.properties(g, p)
	case p.elem.form != formAny || s.components != nil:
		s.Key(g, "additionalProperties")
		s.schema(p.elem, r.forElements(), nil)
	}
	if key := p.key; key != nil && key.enum != nil && key.form != formJSON && s.direction == Input {
		names, _ := Append(nil, agent.JSON, map[string][]string{"enum": key.enum})
		s.raw(g, "propertyNames", names)
	}
	s.bound(g, "minProperties", r.minProperties)
	s.bound(g, "maxProperties", r.maxProperties)
}

func (s *schemer) properties(g *value.Group, p *Plan) {
	s.Key(g, "properties")
	properties := s.OpenObject()
	var required []string
	for i := range p.fields {
		f := &p.fields[i]
		s.Key(&properties, f.name)
		s.schema(f.plan, f.rules, f)
		if s.direction == Input && f.required || s.direction == Output && f.embedded == nil && !f.omitEmpty && !f.omitZero {
			required = append(required, f.name)
		}
	}
	s.End(&properties)
	if required != nil {
		names, _ := Append(nil, agent.JSON, required)
		s.raw(g, "required", names)
	}
}
