package typed

import (
	"reflect"
	"strings"

	"github.com/agentsurface/agentsurface/internal/value"
)

// A shortcut names a common type of field, which a struct's own loop handles without a call through its plan.
type shortcut uint8

const (
	noShortcut shortcut = iota
	shortcutInt
	shortcutFloat
	shortcutFloats // an array of them
	shortcutString
	shortcutSlice
	shortcutPointer
)

func (p *Plan) shortcut() (s shortcut, length int) {
	switch kind := p.typ.Kind(); {
	case reflect.PointerTo(p.typ).NumMethod() > 0 || p.typ.NumMethod() > 0 || p.form == formQuoted:
	case kind == reflect.Int:
		return shortcutInt, 0
	case p.isFloat64:
		return shortcutFloat, 0
	case kind == reflect.Array && p.elem.isFloat64:
		return shortcutFloats, p.typ.Len()
	case kind == reflect.String:
		return shortcutString, 0
	case kind == reflect.Slice:
		return shortcutSlice, 0
	case kind == reflect.Pointer:
		return shortcutPointer, 0
	}
	return noShortcut, 0
}

// find returns the field's address inside a struct, or nil if it is behind a nil embedded pointer.
func (f *field) find(at address) address {
	for i := range f.embedded {
		at = *as[address](at.plus(f.embedded[i].offset))
		if at.isNil() {
			return at
		}
	}
	return at.plus(f.offset)
}

func (p *Plan) encodeStruct(w *value.Writer, object address) error {
	json := w.IsJSON()
	if w.TooDeep() {
		return unwritable(value.ErrTooDeep)
	}
	if p.positional && !json {
		return p.encodeSlots(w, object)
	}
	start, count := w.OpenMembers(), 0
	buf, fields := w.Buf, p.fields
	for i := 0; i < len(fields); i++ {
		if !json {
			var done, written int
			buf, done, written = appendPacked(buf, p.packed[i:], object)
			if i, count = i+done, count+written; i == len(fields) {
				break
			}
		}
		f := &fields[i]
		at := f.find(object)
		if at.isNil() {
			continue
		}
		if f.omitted != nil {
			var omit bool
			switch f.shortcut {
			case shortcutInt:
				omit = *as[int](at) == 0
			case shortcutFloat:
				omit = *as[float64](at) == 0
			case shortcutString:
				omit = *as[string](at) == ""
			case shortcutPointer:
				omit = as[address](at).isNil()
			case shortcutSlice:
				list := as[sliceHeader](at)
				omit = list.len == 0 && (f.omitEmpty || list.start.isNil())
			default:
				omit = f.omitted(at)
			}
			if omit {
				continue
			}
		}
		count++
		buf = f.key.Append(buf, json)
		written := false
		switch {
		case f.shortcut == shortcutFloats:
			buf, written = value.AppendFloats(buf, json, elements[float64](at, f.length))
		case f.shortcut == shortcutInt && json:
			buf, written = value.AppendNatural(buf, *as[int](at))
		case f.shortcut == shortcutInt:
			buf, written = value.AppendFixNum(buf, *as[int](at))
		case f.shortcut == shortcutFloat && json:
			buf, written = value.AppendDecimal(buf, *as[float64](at))
		case f.shortcut == shortcutFloat:
			buf, written = value.AppendDouble(buf, *as[float64](at))
		}
		if !written {
			w.Buf = buf
			if err := f.plan.encode(w, at); err != nil {
				return within(f.name, err)
			}
			buf = w.Buf
		}
	}
	w.Buf = buf
	w.EndMembers(start, count)
	return nil
}

// encodeSlots writes a fixed layout, which embeds no pointer.
func (p *Plan) encodeSlots(w *value.Writer, at address) error {
	n := p.slots
	for ; p.firstV2 >= 0 && n > p.firstV2; n-- {
		if f := &p.fields[n-1]; !f.plan.valueAt(f.find(at)).IsZero() {
			break
		}
	}
	g := w.OpenArray(n)
	for i := range n {
		f := &p.fields[i]
		at := f.find(at)
		nullable := f.plan.form == formMap || f.plan.form == formString && !strings.HasSuffix(f.slot, "text")
		if nullable && f.omitted != nil && f.omitted(at) {
			w.Null()
		} else if err := f.plan.encode(w, at); err != nil {
			return within(f.name, err)
		}
	}
	w.End(&g)
	return nil
}

// omitsZero reports whether the field's tag leaves its zero value out.
func (f *field) omitsZero() bool { return f.omitted != nil && f.omitted(f.plan.allocate()) }

// newOmitted returns the test for a value that the field's tag leaves out, or nil.
func (f *field) newOmitted() func(address) bool {
	switch p := f.plan; {
	case f.omitEmpty && f.omitZero:
		isEmpty, isZero := p.emptyTest(), p.ownZeroTest()
		return func(at address) bool { return isEmpty(at) || isZero(at) }
	case f.omitEmpty:
		return p.emptyTest()
	case f.omitZero:
		return p.ownZeroTest()
	}
	return nil
}

func (p *Plan) emptyTest() func(address) bool {
	switch p.typ.Kind() {
	case reflect.Slice:
		return func(at address) bool { return as[sliceHeader](at).len == 0 }
	case reflect.Map, reflect.Array:
		return func(at address) bool { return p.valueAt(at).Len() == 0 }
	case reflect.Struct:
		return func(address) bool { return false }
	}
	return p.zeroTest()
}

type zeroer interface{ IsZero() bool }

// ownZeroTest asks the type's IsZero method, if it has one.
func (p *Plan) ownZeroTest() func(address) bool {
	isZero := p.zeroTest()
	switch method := reflect.TypeFor[zeroer](); {
	case p.typ.Kind() == reflect.Pointer && p.typ.Implements(method):
		return func(at address) bool { return isZero(at) || p.valueAt(at).Interface().(zeroer).IsZero() }
	case reflect.PointerTo(p.typ).Implements(method):
		return func(at address) bool { return isZero(at) || p.valueAt(at).Addr().Interface().(zeroer).IsZero() }
	}
	return isZero
}

func isZero[T comparable](at address) bool {
	var zero T
	return *as[T](at) == zero
}

func (p *Plan) zeroTest() func(address) bool {
	switch p.typ.Kind() {
	case reflect.Bool:
		return isZero[bool]
	case reflect.Int:
		return isZero[int]
	case reflect.Int64:
		return isZero[int64]
	case reflect.Float64:
		return isZero[float64]
	case reflect.String:
		return isZero[string]
	case reflect.Pointer:
		return isZero[address]
	case reflect.Slice:
		return isZero[sliceHeader]
	}
	return func(at address) bool { return p.valueAt(at).IsZero() }
}
