package quiddity

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agentsurface/agentsurface/geometry/r3"
)

// point is a place or a direction on the wire.
type point = [3]float64

// wire returns v with no negative zero, which JSON would show.
func wire(v r3.Vec) point { return point{v.X + 0, v.Y + 0, v.Z + 0} }

// warned is the part of every answer that says why it may be wrong.
type warned struct {
	Warnings []string `json:"warnings,omitempty" jsonschema:"why this answer may be wrong or incomplete; absent if it is neither"`
}

// text builds an answer's prose. It is quick enough for a probe's.
type text []byte

// add appends strings as they are, ints, float64s to 3 decimals, and points.
func (t *text) add(values ...any) {
	for _, v := range values {
		switch v := v.(type) {
		case string:
			*t = append(*t, v...)
		case int:
			*t = strconv.AppendInt(*t, int64(v), 10)
		case float64:
			t.number(v)
		case point:
			for i, x := range v {
				*t = append(*t, [3]string{"(", ", ", ", "}[i]...)
				t.number(x)
			}
			*t = append(*t, ')')
		default:
			panic("quiddity: text.add takes strings, ints, float64s and points")
		}
	}
}

func (t *text) number(x float64) {
	if !(math.Abs(x) < 1e12) {
		*t = strconv.AppendFloat(*t, x, 'f', 3, 64)
		return
	}
	n := int64(math.Round(x * 1000))
	if n < 0 {
		*t, n = append(*t, '-'), -n
	}
	*t = append(strconv.AppendInt(*t, n/1000, 10), '.', byte('0'+n/100%10), byte('0'+n/10%10), byte('0'+n%10))
}

// end returns the text, followed by the warnings.
func (t *text) end(w warned) string {
	for _, warning := range w.Warnings {
		t.add("\nWarning: ", warning)
	}
	return string(*t)
}

// counted returns a count with its noun, as "1 face" or "9 faces".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// listed returns up to most numbers, and counts the rest.
func listed(numbers []int, most int) string {
	words := strings.Fields(strings.Trim(fmt.Sprint(numbers[:min(most, len(numbers))]), "[]"))
	if len(numbers) > most {
		words = append(words, fmt.Sprintf("and %d more", len(numbers)-most))
	}
	return strings.Join(words, ", ")
}

// brief cuts the start off a long name from a file, since the end of an assembly's path tells most.
func brief(name string) string {
	const most = 100
	if len(name) <= most {
		return name
	}
	from := len(name) - most
	for from < len(name) && !utf8.RuneStart(name[from]) {
		from++
	}
	return "…" + name[from:]
}
