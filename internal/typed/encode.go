package typed

// Encoding follows the schema: a nil slice is [] and a nil map is {}, never null. Maps are written in key order.

import (
	"encoding"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/value"
)

// Append appends x to dst. After an error, which names the value at fault, it returns dst unchanged.
func Append(dst []byte, encoding agent.Encoding, x any) ([]byte, error) {
	w := value.NewWriter(dst, encoding)
	err := encodeDynamic(w, reflect.ValueOf(x))
	if out := w.Close(); err == nil {
		return out, nil
	}
	return dst, err
}

func encodeDynamic(w *value.Writer, v reflect.Value) error {
	if !v.IsValid() {
		w.Null()
		return nil
	}
	p, err := For(v.Type())
	if err != nil {
		return unwritable(err)
	}
	return p.encode(w, v)
}

func unwritable(err error) error {
	if err == nil {
		return nil
	}
	return wrong("cannot be sent: %v", err)
}

func (p *Plan) encode(w *value.Writer, v reflect.Value) error {
	switch p.form {
	case formBool:
		w.Bool(v.Bool())
	case formInt:
		w.Int(v.Int())
	case formUint:
		w.Uint(v.Uint())
	case formFloat:
		return unwritable(w.Float(v.Float(), p.typ.Bits()))
	case formString:
		w.String(v.String())
	case formBytes:
		w.Binary(v.Bytes())
	case formPointer:
		if v.IsNil() {
			w.Null()
			return nil
		}
		return p.elem.encode(w, v.Elem())
	case formAny:
		return encodeDynamic(w, v.Elem())
	case formPayload:
		return unwritable(w.Copy(v.Interface().(agent.Payload)))
	case formJSON, formText:
		return unwritable(p.encodeOpaque(w, v))
	case formInstant:
		encodeInstant(w, time.Time(v.Interface().(Instant)).UTC())
	default:
		return p.encodeGroup(w, v)
	}
	return nil
}

func (p *Plan) encodeGroup(w *value.Writer, v reflect.Value) error {
	switch {
	case w.TooDeep():
		return unwritable(value.ErrTooDeep)
	case p.form == formMap:
		return p.encodeMap(w, v)
	case p.positional && !w.IsJSON():
		return p.encodeSlots(w, v)
	case p.form == formStruct:
		return p.encodeStruct(w, v)
	}
	g := w.OpenArray(v.Len())
	for i := range v.Len() {
		w.Element(&g)
		if err := p.elem.encode(w, v.Index(i)); err != nil {
			return within(element(i), err)
		}
	}
	w.End(&g)
	return nil
}

func (p *Plan) encodeOpaque(w *value.Writer, v reflect.Value) error {
	if !v.CanAddr() { // its methods may want a pointer
		c := reflect.New(p.typ).Elem()
		c.Set(v)
		v = c
	}
	var text []byte
	var err error
	switch x := v.Addr().Interface(); {
	case p.form == formText:
		m, ok := x.(encoding.TextMarshaler)
		if !ok {
			return errors.New(p.typ.String() + " has no MarshalText")
		}
		text, err = m.MarshalText()
		w.String(string(text))
		return err
	case p.typ == reflect.TypeFor[json.RawMessage]():
		text = v.Bytes()
	default:
		if text, err = json.Marshal(x); err != nil {
			return err
		}
	}
	return w.Copy(agent.Payload{Bytes: text})
}

func encodeInstant(w *value.Writer, t time.Time) {
	if w.IsJSON() {
		w.String(t.Format("2006-01-02T15:04:05.0000000-07:00"))
		return
	}
	g := w.OpenArray(2)
	w.Timestamp(t)
	w.Int(0)
	w.End(&g)
}

func (p *Plan) encodeMap(w *value.Writer, v reflect.Value) error {
	type member struct {
		name  string
		value reflect.Value
	}
	members := make([]member, 0, v.Len())
	for it := v.MapRange(); it.Next(); {
		m := member{value: it.Value()}
		switch key := it.Key(); {
		case key.CanInt():
			m.name = strconv.FormatInt(key.Int(), 10)
		case key.CanUint():
			m.name = strconv.FormatUint(key.Uint(), 10)
		default:
			m.name = key.String()
		}
		members = append(members, m)
	}
	slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.name, b.name) })
	g := w.OpenObject()
	for _, m := range members {
		w.Key(&g, m.name)
		if err := p.elem.encode(w, m.value); err != nil {
			return within(m.name, err)
		}
	}
	w.End(&g)
	return nil
}

// omitted reports whether the field's tag leaves this value out.
func (f *field) omitted(v reflect.Value) bool {
	if f.omitZero && v.IsZero() {
		return true
	}
	if !f.omitEmpty {
		return false
	}
	switch v.Kind() {
	case reflect.Slice, reflect.Map, reflect.String, reflect.Array:
		return v.Len() == 0
	case reflect.Struct:
		return false
	}
	return v.IsZero()
}

func (p *Plan) encodeStruct(w *value.Writer, v reflect.Value) error {
	encoding := agent.MessagePack
	if w.IsJSON() {
		encoding = agent.JSON
	}
	g := w.OpenObject()
	for i := range p.fields {
		f := &p.fields[i]
		fv, err := v.FieldByIndexErr(f.index)
		if err != nil || f.omitted(fv) { // the error is a nil embedded pointer
			continue
		}
		w.Element(&g)
		w.Raw(f.keys[encoding])
		if err := f.plan.encode(w, fv); err != nil {
			return within(f.name, err)
		}
	}
	w.End(&g)
	return nil
}

func (p *Plan) encodeSlots(w *value.Writer, v reflect.Value) error {
	n := p.slots
	for p.firstV2 >= 0 && n > p.firstV2 && v.FieldByIndex(p.fields[n-1].index).IsZero() {
		n--
	}
	g := w.OpenArray(n)
	for i := range n {
		f := &p.fields[i]
		fv := v.FieldByIndex(f.index)
		nullable := f.plan.form == formMap || f.plan.form == formString && !strings.HasSuffix(f.slot, "text")
		if nullable && f.omitted(fv) {
			w.Null()
		} else if err := f.plan.encode(w, fv); err != nil {
			return within(f.name, err)
		}
	}
	w.End(&g)
	return nil
}
