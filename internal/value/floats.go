package value

// Lists of float64s, such as points, which are most of a geometric call.

import (
	"encoding/binary"
	"math"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// doubleBytes is the size of a float64 in MessagePack.
const doubleBytes = 9

func isFinite(f float64) bool { return f-f == 0 }

// Floats reads the next value if it is an array of exactly as many numbers as dst holds, each in the usual form: a
// finite float64 in MessagePack, a short decimal in JSON. If not, it reads nothing, and may have changed dst.
func (r *Reader) Floats(dst []float64) bool {
	if r.Kind() != Array || r.depth >= r.maxDepth {
		return false
	}
	if r.json {
		return r.decimals(dst)
	}
	return r.doubles(dst)
}

func (r *Reader) doubles(dst []float64) bool {
	n, start := msgpackLength(r.data, r.pos)
	if start < 0 || n != len(dst) {
		return false
	}
	rest := r.data[start:]
	for i := range dst {
		if len(rest) < doubleBytes || rest[0] != msgpcode.Double {
			return false
		}
		f := math.Float64frombits(binary.BigEndian.Uint64(rest[1:]))
		if !isFinite(f) {
			return false
		}
		dst[i], rest = f, rest[doubleBytes:]
	}
	r.pos = start + n*doubleBytes
	return true
}

func (r *Reader) decimals(dst []float64) bool {
	data, c, i := r.data, byte(','), r.pos
	for k := range dst {
		if c != ',' {
			return false
		}
		_, i = nonSpace(data, i+1)
		var n Number
		n, i = shortNumber(data, i)
		dst[k] = n.Float
		c, i = nonSpace(data, i)
	}
	if c != ']' {
		return false
	}
	r.pos = i + 1
	return true
}
