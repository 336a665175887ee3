package typed

// Hand-written schemas. A reference in one is relative to its root, so it cannot be copied into a larger schema as it is.

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/value"
)

// A source is one hand-written schema.
type source struct {
	text []byte
	name string
	open []string // the references being followed, to cut recursion
}

// find returns the schema that a reference such as "#/$defs/address" points to, and its name.
func (src *source) find(reference string) (target agent.Payload, name string, ok bool) {
	pointer, local := strings.CutPrefix(reference, "#")
	pointer, err := url.PathUnescape(pointer)
	if !local || err != nil || pointer != "" && pointer[0] != '/' {
		return target, "", false
	}
	target = agent.Payload{Bytes: src.text}
	for _, step := range strings.Split(pointer, "/")[1:] {
		name = strings.NewReplacer("~1", "/", "~0", "~").Replace(step)
		list := elementsOf(target)
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(list) {
			target = list[i]
		} else {
			target = value.Member(target, name)
		}
	}
	return target, cmp.Or(name, src.name), value.KindOf(target) == value.Object
}

func elementsOf(p agent.Payload) (list []agent.Payload) {
	if value.KindOf(p) == value.Array {
		_ = Unmarshal(p, &list) // it is valid JSON
	}
	return list
}

// written writes a schema, or a list of them, from a source.
func (s *schemer) written(src *source, p agent.Payload) {
	switch value.KindOf(p) {
	case value.Object:
		g := s.OpenObject()
		s.writtenMembers(&g, src, p, nil)
		s.End(&g)
	case value.Array:
		g := s.OpenArray(-1)
		for _, element := range elementsOf(p) {
			s.Element(&g)
			s.written(src, element)
		}
		s.End(&g)
	default:
		_ = s.Copy(p) // it is valid JSON
	}
}

// writtenMembers writes a schema's keywords, apart from those that are taken.
func (s *schemer) writtenMembers(g *value.Group, src *source, p agent.Payload, taken []string) {
	var reference string
	for keyword, content := range value.Members(p) {
		if slices.Contains(taken, keyword) {
			continue
		}
		switch keyword {
		case "$defs", "definitions", "$schema", "$id":
			continue
		case "$ref":
			reference, _ = value.StringOf(content)
			continue
		case "properties", "patternProperties", "dependentSchemas":
			s.Key(g, keyword)
			named, leave := s.OpenObject(), s.apart()
			for name, inner := range value.Members(content) {
				s.Key(&named, name)
				s.written(src, inner)
			}
			leave()
			s.End(&named)
		case "items", "prefixItems", "anyOf", "allOf", "oneOf":
			s.Key(g, keyword)
			s.written(src, content)
		case "contains", "additionalProperties", "propertyNames", "unevaluatedItems", "unevaluatedProperties", "not", "if", "then", "else":
			s.Key(g, keyword)
			leave := s.apart()
			s.written(src, content)
			leave()
		default:
			s.raw(g, keyword, content.Bytes)
		}
		taken = append(taken, keyword)
	}
	if reference != "" {
		s.follow(g, src, reference, taken)
	}
}

// follow writes what a reference stands for: a reference to a component, or else the target itself.
func (s *schemer) follow(g *value.Group, src *source, reference string, taken []string) {
	switch target, name, ok := src.find(reference); {
	case !ok:
		s.text(g, "$ref", reference)
	case s.components != nil:
		s.refer(g, component{schema: string(src.text), pointer: reference}, name, func(s *schemer, g *value.Group) {
			s.writtenMembers(g, src, target, nil)
		})
	case !slices.Contains(src.open, reference):
		src.open = append(src.open, reference)
		s.writtenMembers(g, src, target, taken)
		src.open = src.open[:len(src.open)-1]
	case slices.Contains(taken, "type") || slices.Contains(taken, "anyOf"):
	case string(value.Member(target, "type").Bytes) == `"object"`:
		s.text(g, "type", "object")
	default:
		s.raw(g, "anyOf", []byte(anyValue))
	}
}
