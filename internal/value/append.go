package value

// The values that most results are made of, for a caller that keeps the buffer in a register: see Writer.Buf.

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// AppendDecimal appends a number in JSON, unless it is not finite, and reports whether it did.
func AppendDecimal(dst []byte, f float64) ([]byte, bool) {
	if !isFinite(f) {
		return dst, false
	}
	return appendFloat(dst, f), true
}

// AppendDouble is AppendDecimal for MessagePack.
func AppendDouble(dst []byte, f float64) ([]byte, bool) {
	if !isFinite(f) {
		return dst, false
	}
	return appendDouble(dst, f), true
}

func appendDouble(dst []byte, f float64) []byte {
	return binary.BigEndian.AppendUint64(append(dst, msgpcode.Double), math.Float64bits(f))
}

// AppendFloats appends a list of up to 15 finite numbers, and reports whether that is what it was given.
func AppendFloats(dst []byte, json bool, list []float64) ([]byte, bool) {
	if len(list) == 0 || len(list) > int(msgpcode.FixedArrayMask) {
		return dst, false
	}
	if !json {
		size := 1 + doubleBytes*len(list)
		out := slices.Grow(dst, size)[:len(dst)+size]
		out[len(dst)] = msgpcode.FixedArrayLow | byte(len(list))
		rest := out[len(dst)+1:]
		for i, f := range list {
			if !isFinite(f) {
				return dst, false
			}
			double := (*[doubleBytes]byte)(rest[doubleBytes*i:])
			double[0] = msgpcode.Double
			binary.BigEndian.PutUint64(double[1:], math.Float64bits(f))
		}
		return out, true
	}
	out, separator := dst, byte('[')
	for _, f := range list {
		if !isFinite(f) {
			return dst, false
		}
		out, separator = appendFloat(append(out, separator), f), ','
	}
	return append(out, ']'), true
}

// AppendNatural appends an integer in JSON, unless it is negative, and reports whether it did.
func AppendNatural(dst []byte, i int) ([]byte, bool) {
	if i < 0 {
		return dst, false
	}
	return appendUint(dst, uint64(i)), true
}

// AppendFixNum is AppendNatural for MessagePack, up to 127.
func AppendFixNum(dst []byte, i int) ([]byte, bool) {
	if uint(i) > uint(msgpcode.PosFixedNumHigh) {
		return dst, false
	}
	return append(dst, byte(i)), true
}

// OpenMembers starts an object whose members begin with Key.Append. It returns where the object starts.
func (w *Writer) OpenMembers() int {
	w.depth++
	start := len(w.Buf)
	if !w.json {
		w.Buf = append(w.Buf, 0) // a place for the header
	}
	return start
}

// EndMembers finishes such an object, of count members.
func (w *Writer) EndMembers(start, count int) {
	w.depth--
	switch {
	case !w.json && count <= int(msgpcode.FixedMapMask):
		w.Buf[start] = msgpcode.FixedMapLow | byte(count)
	case !w.json:
		w.complete(&Group{header: start, count: count, object: true})
	case count == 0:
		w.Buf = append(w.Buf, "{}"...)
	default:
		w.Buf[start] = '{'
		w.Buf = append(w.Buf, '}')
	}
}
