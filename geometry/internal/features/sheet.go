package features

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/agentsurface/agentsurface/geometry/r3"
)

// sheet fills in a record. Its methods take the body's coordinates and write the
// file's, so a family never thinks about instances.
type sheet struct {
	Record
	place *r3.Transform
}

func (f *found) record(place *r3.Transform) Record {
	s := sheet{Record{Family: f.family, Type: f.recordType, Class: f.class, Parameters: map[string]any{}}, place}
	f.describe(&s)
	return s.Record
}

// set writes a parameter. A dot in the name nests it.
func (s *sheet) set(name string, value any) {
	into := s.Parameters
	if outer, inner, nested := strings.Cut(name, "."); nested {
		if into, _ = s.Parameters[outer].(map[string]any); into == nil {
			into = map[string]any{}
			s.Parameters[outer] = into
		}
		name = inner
	}
	into[name] = value
}

func (s *sheet) size(name string, value float64) {
	s.Sizes = append(s.Sizes, Size{Name: name, Value: value})
	s.set(name, Tidy(value))
}

// sizeOrNull is size for something that the feature may lack, which 0 stands for.
func (s *sheet) sizeOrNull(name string, value float64) {
	if s.set(name, nil); value != 0 {
		s.size(name, value)
	}
}

// sizeIfAny is size for something that few features have, which is left out when 0.
func (s *sheet) sizeIfAny(name string, value float64) {
	if value != 0 {
		s.size(name, value)
	}
}

// extent is size for a length that the surrounding material sets.
func (s *sheet) extent(name string, value float64) {
	s.size(name, value)
	s.Sizes[len(s.Sizes)-1].Follows = true
}

func (s *sheet) count(name string, n int) {
	s.Sizes = append(s.Sizes, Size{Name: name, Value: float64(n)})
	s.set(name, n)
}

func (s *sheet) trait(name string, value any) {
	s.Traits = append(s.Traits, Trait{name, fmt.Sprint(value)})
	s.set(name, value)
}

// presence notes for comparison whether the feature has a part, which the parameters show by other means.
func (s *sheet) presence(name string, present bool) {
	value := "none"
	if present {
		value = "present"
	}
	s.Traits = append(s.Traits, Trait{name, value})
}

func (s *sheet) point(name string, p r3.Vec) { s.set(name, TidyPoint(s.place.Point(p))) }

func (s *sheet) direction(name string, d r3.Vec) { s.set(name, TidyDirection(s.place.Dir(d))) }

// anchor places the feature. The sense of axis does not matter.
func (s *sheet) anchor(at, axis r3.Vec) {
	s.At, s.Axis = s.place.Point(at), positive(s.place.Dir(axis))
}

// aim places a feature whose axis has a sense.
func (s *sheet) aim(at, axis r3.Vec) {
	s.At, s.Axis, s.Directed = s.place.Point(at), s.place.Dir(axis), true
}

func (s *sheet) from(side r3.Vec) { s.From = s.place.Dir(side) }

// label appends to the description, with a number in place of each #.
func (s *sheet) label(text string, numbers ...float64) {
	for _, x := range numbers {
		text = strings.Replace(text, "#", Number(x), 1)
	}
	s.Label += text
}

// labelIfAny is label for a size that is left out when 0.
func (s *sheet) labelIfAny(text string, value float64) {
	if value != 0 {
		s.label(text, value)
	}
}

// A ruler measures along an axis of the file's space, from the file's origin.
type ruler struct {
	place *r3.Transform
	dir   r3.Vec
}

func (s *sheet) ruler(axis r3.Vec) ruler { return ruler{s.place, positive(s.place.Dir(axis))} }

func (r ruler) at(p r3.Vec) float64 { return Tidy(r.place.Point(p).Dot(r.dir)) }

// sign is 1 if d runs with the ruler, and otherwise -1.
func (r ruler) sign(d r3.Vec) int {
	if r.place.Dir(d).Dot(r.dir) < 0 {
		return -1
	}
	return 1
}

// namedAxis is a parameter whose value is an axis without a sense.
type namedAxis struct {
	name string
	dir  r3.Vec
}

// axes writes axes as letters if all lie on the file's own, and otherwise as vectors.
func (s *sheet) axes(axes ...namedAxis) (letters bool) {
	letters = true
	for _, a := range axes {
		letters = letters && letter(s.place.Dir(a.dir)) != ""
	}
	for _, a := range axes {
		if d := s.ruler(a.dir).dir; letters {
			s.set(a.name, letter(d))
		} else {
			s.set(a.name, TidyDirection(d))
			s.set("origin", [3]float64{})
		}
	}
	return letters
}

func (s *sheet) axis(d r3.Vec) { s.axes(namedAxis{"axis", d}) }

// interval writes where two points lie along an axis, the lesser first.
func (s *sheet) interval(lo, hi string, axis, p, q r3.Vec) {
	r := s.ruler(axis)
	s.set(lo, min(r.at(p), r.at(q)))
	s.set(hi, max(r.at(p), r.at(q)))
}

// section writes points as seen along an axis: in the file's other two
// coordinates if it is a file axis, and otherwise along across and a third direction.
func (s *sheet) section(axis, across r3.Vec, points []r3.Vec) {
	u, v := s.ruler(across), s.ruler(axis.Cross(across))
	switch letter(s.place.Dir(axis)) {
	case "x":
		u.dir, v.dir = r3.Vec{Y: 1}, r3.Vec{Z: 1}
	case "y":
		u.dir, v.dir = r3.Vec{X: 1}, r3.Vec{Z: 1}
	case "z":
		u.dir, v.dir = r3.Vec{X: 1}, r3.Vec{Y: 1}
	default:
		s.set("section_axes", [2][3]float64{TidyDirection(u.dir), TidyDirection(v.dir)})
	}
	section := make([][2]float64, len(points))
	for i, p := range points {
		section[i] = [2]float64{u.at(p), v.at(p)}
	}
	s.set("section", section)
}

// letter returns "x", "y" or "z" for a unit vector on that axis, and otherwise "".
func letter(d r3.Vec) string {
	for k, name := range [3]string{"x", "y", "z"} {
		if math.Hypot(d.At((k+1)%3), d.At((k+2)%3)) < 1e-8 && d.At(k) != 0 {
			return name
		}
	}
	return ""
}

// skew is a direction square to nothing that a designer would draw. Each of its
// coordinates is positive.
var skew = r3.V(0.3183, 0.5498, 0.7723).Unit()

// positive picks one of the two senses of an axis: on a file axis, the rising one.
func positive(d r3.Vec) r3.Vec {
	if d.Dot(skew) < 0 {
		return d.Neg()
	}
	return d
}

// Tidy rounds a length or an angle to a millionth, which hides the noise of a unit's conversion.
func Tidy(x float64) float64 { return math.Round(x*1e6)/1e6 + 0 }

// TidyPoint is [Tidy] for a point.
func TidyPoint(p r3.Vec) [3]float64 { return [3]float64{Tidy(p.X), Tidy(p.Y), Tidy(p.Z)} }

// TidyDirection rounds a unit vector finely enough to keep a point a metre away to a millionth.
func TidyDirection(d r3.Vec) (a [3]float64) {
	for k := range a {
		a[k] = math.Round(d.At(k)*1e9)/1e9 + 0
	}
	return a
}

// Number shows a size as on a drawing: to three decimals at most.
func Number(x float64) string {
	return strconv.FormatFloat(math.Round(Tidy(x)*1e3+1e-6)/1e3+0, 'f', -1, 64)
}

// Direction shows a unit vector as "+Z" if it lies on a file axis, and otherwise by its coordinates.
func Direction(d r3.Vec) string {
	switch name := strings.ToUpper(letter(d)); {
	case name == "":
		return Place(d)
	case d.Dot(skew) < 0:
		return "-" + name
	default:
		return "+" + name
	}
}

// Place shows a point.
func Place(p r3.Vec) string { return "(" + Number(p.X) + ", " + Number(p.Y) + ", " + Number(p.Z) + ")" }

func degrees(radians float64) float64 { return radians * 180 / math.Pi }
