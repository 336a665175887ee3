package typed

// The commonest members of a struct in MessagePack. Their loop makes no call, so that it keeps everything in registers.

import (
	"encoding/binary"
	"math"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// A packedField is what that loop reads of a field.
type packedField struct {
	key              [16]byte
	offset           uintptr
	keyBytes, length uint8
	shortcut         shortcut
	omits, omitEmpty bool
}

// maxPackedFloats admits points and quaternions, and packedRoom is then enough for any member.
const maxPackedFloats, packedRoom = 4, 64

func (f *field) packed() packedField {
	key := f.key.Append(nil, false)
	m := packedField{keyBytes: uint8(len(key)), length: uint8(f.length), omits: f.omitted != nil, omitEmpty: f.omitEmpty}
	if copy(m.key[:], key) == len(key) && f.embedded == nil && (f.shortcut != shortcutFloats || f.length <= maxPackedFloats && !m.omits) {
		m.shortcut, m.offset = f.shortcut, f.offset // the offset behind an embedded pointer could lead out of the struct
	}
	return m
}

// appendPacked writes or leaves out some fields, until one needs the general way. It returns how many it did each to.
func appendPacked(buf []byte, fields []packedField, object address) (_ []byte, done, written int) {
	for ; done < len(fields); done++ {
		m := &fields[done]
		at := object.plus(m.offset)
		if cap(buf)-len(buf) < packedRoom {
			break
		}
		room := (*[packedRoom]byte)(buf[len(buf):cap(buf)])
		*(*[16]byte)(room[:]) = m.key
		end := int(m.keyBytes & 31)
		switch m.shortcut {
		case shortcutInt:
			n := *as[int](at)
			if n == 0 && m.omits {
				continue
			} else if uint(n) > math.MaxInt8 {
				return buf, done, written
			}
			room[end], end = byte(n), end+1
		case shortcutFloat:
			x := *as[float64](at)
			if x == 0 && m.omits {
				continue
			} else if x-x != 0 {
				return buf, done, written
			}
			end = putDouble(room, end, x)
		case shortcutFloats:
			room[end], end = msgpcode.FixedArrayLow|m.length, end+1
			for i := range uintptr(m.length) {
				x := *as[float64](at.plus(8 * i))
				if x-x != 0 {
					return buf, done, written
				}
				end = putDouble(room, end, x)
			}
		case shortcutPointer:
			if m.omits && as[address](at).isNil() {
				continue
			}
			return buf, done, written
		case shortcutString:
			if m.omits && *as[string](at) == "" {
				continue
			}
			return buf, done, written
		case shortcutSlice:
			if list := as[sliceHeader](at); m.omits && list.len == 0 && (m.omitEmpty || list.start.isNil()) {
				continue
			}
			return buf, done, written
		default:
			return buf, done, written
		}
		buf, written = buf[:len(buf)+end], written+1
	}
	return buf, done, written
}

func putDouble(room *[packedRoom]byte, at int, x float64) (end int) {
	room[at] = msgpcode.Double
	binary.BigEndian.PutUint64(room[at+1:], math.Float64bits(x))
	return at + 9
}
