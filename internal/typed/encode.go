package typed

// Encoding follows the schema: a nil slice is [] and a nil map is {}, never null. Maps are written in key order.

import (
	"encoding"
	"encoding/json"
	"errors"
	"reflect"
	"time"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/value"
)

// An encodeFunc writes the value at an address.
type encodeFunc func(w *value.Writer, at address) error

// Append appends x to dst. After an error, which names the value at fault, it returns dst unchanged.
func Append(dst []byte, encoding agent.Encoding, x any) ([]byte, error) {
	w := value.NewWriter(dst, encoding)
	err := encodeAny(w, x)
	out := w.Close()
	if err != nil {
		return dst, err
	}
	return out, nil
}

func encodeAny(w *value.Writer, x any) error {
	switch x := x.(type) {
	case nil:
		w.Null()
	case string:
		w.String(x)
	case bool:
		w.Bool(x)
	case int:
		w.Int(int64(x))
	case int64:
		w.Int(x)
	case float64:
		return unwritable(w.Float(x, 64))
	case agent.Payload:
		return unwritable(w.Copy(x))
	case *Lent:
		return x.encode(w)
	default:
		return encodeValue(w, reflect.ValueOf(x))
	}
	return nil
}

func encodeValue(w *value.Writer, v reflect.Value) error {
	p, _ := w.Memo.(*Plan) // a Writer tends to be given one type again and again
	if t := v.Type(); p == nil || p.typ != t {
		var err error
		if p, err = For(t); err != nil {
			return unwritable(err)
		}
		w.Memo = p
	}
	if p.form == formPointer {
		return p.encodeTarget(w, addressIn(v))
	}
	copied := reflect.New(p.typ) // a value in an interface has no address
	copied.Elem().Set(v)
	return p.encode(w, addressIn(copied))
}

func unwritable(err error) error {
	if err == nil {
		return nil
	}
	return wrong("cannot be sent: %v", err)
}

func encodeInt[T int | int8 | int16 | int32 | int64](w *value.Writer, at address) error {
	w.Int(int64(*as[T](at)))
	return nil
}

func encodeUint[T uint | uint8 | uint16 | uint32 | uint64 | uintptr](w *value.Writer, at address) error {
	w.Uint(uint64(*as[T](at)))
	return nil
}

var scalarEncoders = map[reflect.Kind]encodeFunc{
	reflect.Int: encodeInt[int], reflect.Int8: encodeInt[int8], reflect.Int16: encodeInt[int16],
	reflect.Int32: encodeInt[int32], reflect.Int64: encodeInt[int64],
	reflect.Uint: encodeUint[uint], reflect.Uint8: encodeUint[uint8], reflect.Uint16: encodeUint[uint16],
	reflect.Uint32: encodeUint[uint32], reflect.Uint64: encodeUint[uint64], reflect.Uintptr: encodeUint[uintptr],
	reflect.Float32: func(w *value.Writer, at address) error { return unwritable(w.Float(float64(*as[float32](at)), 32)) },
	reflect.Float64: func(w *value.Writer, at address) error { return unwritable(w.Float(*as[float64](at), 64)) },
	reflect.Bool:    func(w *value.Writer, at address) error { w.Bool(*as[bool](at)); return nil },
	reflect.String:  func(w *value.Writer, at address) error { w.String(*as[string](at)); return nil },
}

func (p *Plan) newEncoder() encodeFunc {
	switch p.form {
	case formBytes:
		return func(w *value.Writer, at address) error { w.Binary(*as[[]byte](at)); return nil }
	case formPointer:
		return func(w *value.Writer, at address) error { return p.encodeTarget(w, *as[address](at)) }
	case formAny:
		return p.encodeInterface
	case formPayload:
		return func(w *value.Writer, at address) error { return unwritable(w.Copy(*as[agent.Payload](at))) }
	case formJSON, formText:
		return func(w *value.Writer, at address) error { return unwritable(p.encodeOpaque(w, at)) }
	case formInstant:
		return encodeInstant
	case formQuoted:
		return p.encodeQuoted
	case formExtended:
		return func(w *value.Writer, at address) error { return as[Extended](at).encode(w) }
	case formList:
		return p.listEncoder()
	case formMap:
		return p.mapEncoder()
	case formStruct:
		return p.encodeStruct
	}
	return scalarEncoders[p.typ.Kind()]
}

// encodeTarget writes what a pointer points to.
func (p *Plan) encodeTarget(w *value.Writer, target address) error {
	if target.isNil() {
		w.Null()
		return nil
	}
	return p.elem.encode(w, target)
}

func (p *Plan) encodeInterface(w *value.Writer, at address) error {
	if p.typ.NumMethod() == 0 {
		return encodeAny(w, *as[any](at))
	}
	return encodeAny(w, p.valueAt(at).Interface())
}

func (p *Plan) encodeOpaque(w *value.Writer, at address) error {
	if p.typ == reflect.TypeFor[json.RawMessage]() {
		return w.Copy(agent.Payload{Bytes: *as[[]byte](at)})
	}
	x := p.valueAt(at).Addr().Interface() // its methods may want a pointer
	if p.form == formJSON {
		text, err := json.Marshal(x)
		if err != nil {
			return err
		}
		return w.Copy(agent.Payload{Bytes: text})
	}
	m, ok := x.(encoding.TextMarshaler)
	if !ok {
		return errors.New(p.typ.String() + " has no MarshalText")
	}
	text, err := m.MarshalText()
	w.String(string(text))
	return err
}

// appendJSON appends the value at an address.
func (p *Plan) appendJSON(dst []byte, at address) ([]byte, error) {
	w := value.NewWriter(dst, agent.JSON)
	err := p.encode(w, at)
	return w.Close(), err
}

func (p *Plan) encodeQuoted(w *value.Writer, at address) error {
	text, err := p.elem.appendJSON(nil, at)
	w.String(string(text))
	return err
}

func encodeInstant(w *value.Writer, at address) error {
	t := as[time.Time](at).UTC()
	if w.IsJSON() {
		w.String(t.Format("2006-01-02T15:04:05.0000000-07:00"))
		return nil
	}
	g := w.OpenArray(2)
	w.Timestamp(t)
	w.Int(0)
	w.End(&g)
	return nil
}
