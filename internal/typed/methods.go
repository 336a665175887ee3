package typed

// What a type says of itself, through the methods JSONSchema, Enum and Validate.

import (
	"encoding"
	"encoding/json"
	"errors"
	"reflect"
	"runtime"
	"slices"
	"strconv"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/clip"
	"github.com/agentsurface/agentsurface/internal/value"
)

type (
	ownSchemer interface{ JSONSchema() json.RawMessage }
	validator  interface{ Validate() error }
)

// readMethods asks a new value of the type for its schema and its choices.
func (p *Plan) readMethods() {
	defer ignoreNilEmbedding()
	fresh := reflect.New(p.typ)
	if own, ok := fresh.Interface().(ownSchemer); ok {
		if schema := own.JSONSchema(); json.Valid(schema) && value.KindOf(agent.Payload{Bytes: schema}) == value.Object {
			p.ownSchema = schema
		}
	}
	if !p.isScalar() && p.form != formText && p.form != formJSON {
		return
	}
	method := fresh.MethodByName("Enum")
	if !method.IsValid() || method.Type() != reflect.FuncOf(nil, []reflect.Type{reflect.SliceOf(p.typ)}, false) {
		return
	}
	for _, v := range method.Call(nil)[0].Seq2() {
		if choice, ok := p.choice(v); ok {
			p.enum = append(p.enum, choice)
		}
	}
}

// ignoreNilEmbedding, deferred, ends the panic of a method that was promoted from an embedded pointer or interface
// which is nil. Reflection cannot tell such a method from the type's own.
func ignoreNilEmbedding() {
	if cause := recover(); cause != nil {
		if _, ok := cause.(runtime.Error); !ok {
			panic(cause)
		}
	}
}

// choice spells a scalar as rules.enum holds it.
func (p *Plan) choice(v reflect.Value) (choice string, ok bool) {
	switch p.form {
	case formText:
		defer ignoreNilEmbedding()
		copied := reflect.New(p.typ)
		copied.Elem().Set(v)
		if m, ok := copied.Interface().(encoding.TextMarshaler); ok {
			text, err := m.MarshalText()
			return string(text), err == nil
		}
		return "", false
	case formJSON:
		defer ignoreNilEmbedding()
		copied := reflect.New(p.typ)
		copied.Elem().Set(v)
		text, err := json.Marshal(copied.Interface())
		return string(text), err == nil
	case formString:
		return v.String(), true
	case formBool:
		return strconv.FormatBool(v.Bool()), true
	case formFloat:
		return strconv.FormatFloat(v.Float(), 'f', -1, p.typ.Bits()), true
	}
	return formatNumber(v.Convert(reflect.TypeFor[float64]()).Float()), true
}

// withOwnEnum adds the type's choices to rules that have none.
func (p *Plan) withOwnEnum(r *rules) *rules {
	if p.enum == nil || r != nil && r.enum != nil {
		return r
	}
	var own rules
	if r != nil {
		own = *r
	}
	own.enum = p.enum
	return &own
}

// checkOwnEnum refuses a value that is not among the type's choices, for the decoders that do not take rules.
func (p *Plan) checkOwnEnum(v reflect.Value) error {
	if p.enum == nil {
		return nil
	}
	choice, _ := p.choice(v)
	return (&rules{enum: p.enum}).checkChoice(clip.Name(choice))
}

// checkKey holds a map's key to its type's Enum and Validate methods.
func (p *Plan) checkKey(name string, key reflect.Value) error {
	err := p.checkOwnEnum(key)
	if refusal, ok := errors.AsType[*FieldError](err); ok {
		return wrong("has a key that %s", refusal.Problem)
	}
	if _, validates := key.Addr().Interface().(validator); validates {
		err = validate(key)
	}
	if _, isRefusal := errors.AsType[*agent.Error](err); err == nil || isRefusal {
		return err
	}
	return wrong("has the key %s, which is not valid: %v", excerpt([]byte(name)), err)
}

// withOwnSchema holds the input to the type's own schema. A type that reads itself is left to judge for itself.
func (p *Plan) withOwnSchema(decode decodeFunc) decodeFunc {
	if p.ownSchema == nil || p.form == formJSON || p.form == formText {
		return decode
	}
	checker, err := newChecker(p.ownSchema)
	if err != nil { // it refers to something outside itself
		return decode
	}
	return func(d *decoder, at address) error {
		if d.strictness == Trusting {
			return decode(d, at)
		}
		start := d.Mark()
		if _, _, err := checker.check(d.Skip(), d.strictness == Lenient); err != nil {
			return err
		}
		d.Rewind(start)
		return decode(d, at)
	}
}

// withValidate calls the type's Validate method on each value that has been read.
func (p *Plan) withValidate(decode decodeFunc) decodeFunc {
	if p.form == formQuoted || !reflect.PointerTo(p.typ).Implements(reflect.TypeFor[validator]()) {
		return decode
	}
	return func(d *decoder, at address) error {
		if err := decode(d, at); err != nil || d.Err() != nil || d.strictness == Trusting || d.sample {
			return err
		}
		err := validate(p.valueAt(at))
		if _, isRefusal := errors.AsType[*agent.Error](err); err == nil || isRefusal {
			return err
		}
		return wrong("is not valid: %v", err)
	}
}

func validate(v reflect.Value) error {
	if embedsNilValidator(v) {
		defer ignoreNilEmbedding()
	}
	return v.Addr().Interface().(validator).Validate()
}

func embedsNilValidator(v reflect.Value) bool {
	for i := 0; v.Kind() == reflect.Struct && i < v.NumField(); i++ {
		embedded := v.Field(i)
		switch kind := embedded.Kind(); {
		case kind != reflect.Pointer && kind != reflect.Interface && kind != reflect.Struct, !v.Type().Field(i).Anonymous:
		case kind != reflect.Struct && embedded.IsNil() && embedded.Type().Implements(reflect.TypeFor[validator]()),
			embedsNilValidator(reflect.Indirect(embedded)):
			return true
		}
	}
	return false
}

// LendsAddress reports whether decoding gives the address of a value of the type, or of a part of it, to a method,
// which could keep it.
func (p *Plan) LendsAddress() bool {
	switch {
	case p.form == formJSON, p.form == formText, reflect.PointerTo(p.typ).Implements(reflect.TypeFor[validator]()):
		return true
	case p.typ.Kind() == reflect.Array:
		return p.elem.LendsAddress()
	}
	return slices.ContainsFunc(p.fields, func(f field) bool { return f.embedded == nil && f.plan.LendsAddress() })
}

// CallsMethods reports whether decoding may run any of the application's code.
func (p *Plan) CallsMethods() bool { return p.callsMethods(map[*Plan]bool{}) }

func (p *Plan) callsMethods(seen map[*Plan]bool) bool {
	if p == nil || seen[p] {
		return false
	}
	seen[p] = true
	return p.LendsAddress() || p.elem.callsMethods(seen) || p.key.callsMethods(seen) ||
		slices.ContainsFunc(p.fields, func(f field) bool { return f.plan.callsMethods(seen) })
}
