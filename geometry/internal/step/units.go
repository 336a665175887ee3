package step

import (
	"math"
	"slices"
	"strings"

	"github.com/agentsurface/agentsurface/geometry/r3"
)

// units turns the numbers of one representation context into millimetres and radians.
type units struct {
	length, angle float64
	// precision is the context's uncertainty, in millimetres.
	precision float64
	// name is that of the length unit, and empty where the file does not say.
	name string
}

// defaultPrecision stands in for an uncertainty that the file does not give.
const defaultPrecision = 1e-6

var prefixes = map[string]float64{
	"$": 1, "*": 1, ".EXA.": 1e18, ".PETA.": 1e15, ".TERA.": 1e12, ".GIGA.": 1e9, ".MEGA.": 1e6, ".KILO.": 1e3, ".HECTO.": 1e2, ".DECA.": 10,
	".DECI.": 0.1, ".CENTI.": 1e-2, ".MILLI.": 1e-3, ".MICRO.": 1e-6, ".NANO.": 1e-9, ".PICO.": 1e-12, ".FEMTO.": 1e-15, ".ATTO.": 1e-18,
}

var lengthNames = []struct {
	name string
	mm   float64
}{{"mm", 1}, {"cm", 10}, {"m", 1000}, {"inch", 25.4}, {"foot", 304.8}, {"µm", 1e-3}, {"nm", 1e-6}, {"dm", 100}, {"km", 1e6}, {"mil", 0.0254}, {"yard", 914.4}}

// unitsOf returns the units of a representation.
func (r *reader) unitsOf(representation entity) *units {
	a := representation.as("REPRESENTATION", 0)
	if a.omitted(2) {
		return &units{length: 1, angle: 1, precision: defaultPrecision}
	}
	return r.contextUnits(a.ref(2))
}

func (r *reader) contextUnits(context entity) *units {
	if u := r.units[context.id]; u != nil {
		return u
	}
	u := &units{length: 1, angle: 1, precision: defaultPrecision}
	if assigned, ok := context.part("GLOBAL_UNIT_ASSIGNED_CONTEXT", 2); ok {
		assigned.list(0).each(func(v args) {
			switch size, base := unitSize(v.ref(0), 0); base {
			case ".METRE.", ".METER.":
				u.length, u.name = 1000*size, "other"
				for _, known := range lengthNames {
					if math.Abs(u.length/known.mm-1) < 1e-9 {
						u.length, u.name = known.mm, known.name
					}
				}
				if !(u.length > 1e-9 && u.length < 1e9) {
					v.ref(0).fail("its length unit is %g mm", u.length)
				}
			case ".RADIAN.":
				// Exporters round the degree to as few as four digits.
				if u.angle = size; math.Abs(size*180/math.Pi-1) < 1e-3 {
					u.angle = math.Pi / 180
				}
			}
		})
	}
	if assigned, ok := context.part("GLOBAL_UNCERTAINTY_ASSIGNED_CONTEXT", 2); ok {
		// The uncertainty only tunes tolerances, so a broken one is left at its default.
		_ = attempt(func() {
			if size, base := measure(assigned.list(0).ref(0), 0); base == ".METRE." && size > 0 {
				u.precision = 1000 * size
			}
		})
	}
	r.units[context.id] = u
	return u
}

// unitSize returns a unit's size in its SI base unit, and that unit's name.
func unitSize(unit entity, depth int) (size float64, base string) {
	unit.checkDepth(depth)
	if si, ok := unit.part("SI_UNIT", 1); ok {
		if !si.omitted(2) {
			si = si.after(1)
		}
		if size, ok = prefixes[string(si.value(0))]; !ok {
			si.bad(si.value(0), "an SI prefix")
		}
		return size, string(si.value(1))
	}
	if conversion, ok := unit.part("CONVERSION_BASED_UNIT", 1); ok {
		return measure(conversion.ref(1), depth+1)
	}
	return 0, ""
}

func measure(e entity, depth int) (size float64, base string) {
	a := e.as("MEASURE_WITH_UNIT", 0)
	size, base = unitSize(a.ref(1), depth)
	return size * a.real(0), base
}

// checkDepth stops a chain of references that is too long or comes back on itself.
func (e entity) checkDepth(depth int) {
	if depth > e.file.limits.Nesting {
		e.fail("%s is part of a reference cycle, or nests deeper than the limit of %d", e.kind(), e.file.limits.Nesting)
	}
}

// assumedUnit is what stands for a length unit that the file does not name.
const assumedUnit = "mm (assumed)"

// noteUnit records that a body uses these units.
func (r *reader) noteUnit(u *units) {
	m, name := r.model, u.name
	if name == "" {
		name = assumedUnit
	}
	if slices.Contains(strings.Split(m.Unit, ", "), name) {
		return
	}
	if m.Unit = strings.TrimPrefix(m.Unit+", "+name, ", "); u.name == "" {
		m.Warnings = append(m.Warnings, "the file names no length unit, so millimetres were assumed; check the size")
	}
}

// farthest bounds a coordinate, in millimetres. That far from the origin, a
// float64 still resolves a tenth of a micrometre.
const farthest = 1e12

func (u *units) point(e entity) r3.Vec {
	p := e.need("CARTESIAN_POINT", 1).list(0).vec().Scale(u.length)
	if p.Norm2() > farthest*farthest {
		e.fail("the point is more than %g mm from the origin", farthest)
	}
	return p
}

func direction(e entity) r3.Vec {
	d := e.need("DIRECTION", 1).list(0).vec().Unit()
	if !(d.Norm2() > 0.5) {
		e.fail("the direction has no length")
	}
	return d
}

func optionalDirection(a args, i int, fallback r3.Vec) r3.Vec {
	if a.omitted(i) {
		return fallback
	}
	return direction(a.ref(i))
}

func (u *units) vector(e entity) r3.Vec {
	a := e.need("VECTOR", 1)
	return direction(a.ref(0)).Scale(a.real(1) * u.length)
}

// placement reads an axis placement in one, two or three directions.
func (u *units) placement(e entity) r3.Transform {
	origin := u.point(e.need("PLACEMENT", 1, "AXIS2_PLACEMENT_3D", "AXIS2_PLACEMENT_2D", "AXIS1_PLACEMENT").ref(0))
	z, x := r3.Vec{Z: 1}, r3.Vec{X: 1}
	if a, ok := e.part("AXIS2_PLACEMENT_3D", 2); ok {
		if z = optionalDirection(a, 0, z); math.Abs(z.X) > 1-1e-12 {
			x = r3.Vec{Y: 1}
		}
		x = optionalDirection(a, 1, x)
	} else if a, ok := e.part("AXIS2_PLACEMENT_2D", 2); ok {
		x = optionalDirection(a, 0, x)
	} else {
		z = optionalDirection(e.need("AXIS1_PLACEMENT", 2), 0, z)
	}
	return r3.Frame(origin, z, x)
}

// operator reads a Cartesian transformation: a frame, which may mirror, and a scale.
func (u *units) operator(e entity) (r3.Transform, float64) {
	a := e.as("CARTESIAN_TRANSFORMATION_OPERATOR", 0)
	// Its supertypes have two or three strings between them, by edition.
	for len(a.raw) > 0 && (a.raw[0] == '\'' || e.text[0] != '(' && len(a.after(5).raw) > 0) {
		a = a.after(1)
	}
	third := a.after(4)
	if own, ok := e.part("CARTESIAN_TRANSFORMATION_OPERATOR_3D", 0); ok && e.text[0] == '(' {
		third = own
	}
	frame := r3.Frame(u.point(a.ref(2)), optionalDirection(third, 0, r3.Vec{Z: 1}), optionalDirection(a, 0, r3.Vec{X: 1}))
	if optionalDirection(a, 1, frame.Y).Dot(frame.Y) < 0 {
		frame.Y = frame.Y.Neg()
	}
	scale := 1.0
	if !a.omitted(3) {
		if scale = a.real(3); !(scale > 1e-9 && scale < 1e9) {
			e.fail("its scale is %g", scale)
		}
	}
	return frame, scale
}

// positive reads a length that must be greater than zero.
func (u *units) positive(a args, i int) float64 {
	x := a.real(i) * u.length
	if !(x > 0 && x < farthest) {
		a.bad(a.value(i), "a positive length")
	}
	return x
}
