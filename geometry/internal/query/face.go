package query

import (
	"math"

	"github.com/agentsurface/agentsurface/geometry/internal/brep"
	"github.com/agentsurface/agentsurface/geometry/internal/shape"
	"github.com/agentsurface/agentsurface/geometry/internal/simd"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// face is what a query needs of a brep.Face, close together.
type face struct {
	// Surface has the grid of the trim map. Its other fields are for a plane, a ruled face, a sphere or a torus.
	simd.Surface
	states trimStates
	// out is 1 where the surface's own normal points outward, and otherwise -1.
	out  float64
	kind leafKind

	trim      *brep.Trim
	analytic  shape.Analytic
	torus     *shape.Torus
	pieces    []shape.Piece
	triangles [][3]r3.Vec
}

// minConeCosine is that of the flattest cone whose height still tells the distance along a ruling.
const minConeCosine = 1e-3

// init fills in all but the pieces. scratch is reused from face to face.
func (f *face) init(source *brep.Face, scratch *[]brep.Location) {
	*f = face{trim: source.Trim, out: source.Outward(r3.Vec{X: 1}).X, triangles: source.Triangles, kind: triangleLeaf}
	if !source.Resolved() || f.trim == nil {
		return
	}
	f.analytic, _ = source.Surface.(shape.Analytic)
	rect, size := f.trim.Rect, source.Box.Diagonal()
	lengths := shape.UV{size, size}
	f.kind = roundLeaf
	switch s := source.Surface.(type) {
	case *shape.Plane:
		f.kind, f.Frame, lengths = planeLeaf, s.Frame, shape.UV{rect.Hi[0] - rect.Lo[0], rect.Hi[1] - rect.Lo[1]}
	case *shape.Cylinder:
		lengths = f.setRuled(s.Frame, s.Radius, 0, 1)
	case *shape.Cone:
		if s.Cos >= minConeCosine {
			lengths = f.setRuled(s.Frame, s.Radius, s.Sin, s.Cos)
		}
	case *shape.Sphere:
		f.kind, f.Frame, f.Cone[0] = sphereLeaf, f.centred(s.Frame), s.Radius
	case *shape.Torus:
		upright := (&shape.Torus{Frame: r3.Identity(), Major: s.Major, Minor: s.Minor}).Box(f.trim.PaddedRect()).Grow(1e-6 * s.Minor)
		f.torus, f.Tube = s, [4]float64{s.Minor, upright.Min.Z, upright.Max.Z}
		if s.Major > s.Minor*(1+1e-6) {
			sin, cos := math.Sincos(rect.Center()[1])
			f.kind, f.Frame, f.Cone = ringLeaf, f.centred(s.Frame), [4]float64{s.Major, sin, cos}
		}
	case *shape.Spline:
		f.kind = pieceLeaf
	}
	f.mapTrim(lengths, source.Body.Box.Diagonal(), scratch)
}

// centred turns a frame about its Z, so that X runs through the face's middle.
func (f *face) centred(frame r3.Transform) r3.Transform {
	sin, cos := math.Sincos(f.trim.Rect.Center()[0])
	frame.X, frame.Y = frame.Dir(r3.V(cos, sin, 0)), frame.Dir(r3.V(-sin, cos, 0))
	return frame
}

// setRuled makes the face a cone or a cylinder, and returns its lengths.
func (f *face) setRuled(frame r3.Transform, radius, sin, cos float64) shape.UV {
	rect := f.trim.Rect
	f.kind, f.Frame, f.Cone = ruledLeaf, f.centred(frame), [4]float64{radius, sin, cos, 1 / cos}
	return shape.UV{(rect.Hi[0] - rect.Lo[0]) * (radius + sin*rect.Hi[1]), rect.Hi[1] - rect.Lo[1]}
}

// angles returns how many of the face's parameters, from the first, are pseudo-angles in its map.
func (f *face) angles() int {
	switch f.kind {
	case ruledLeaf:
		return 1
	case sphereLeaf, ringLeaf:
		return 2
	}
	return 0
}

// locate is f.trim.Locate.
func (f *face) locate(u, v float64) brep.Location {
	if f.angles() > 0 {
		return f.trim.LocateAt(u, v)
	}
	x, y := u, v
	if f.kind != planeLeaf {
		x, y = f.trim.WrapOne(0, u), f.trim.WrapOne(1, v)
	}
	if where := f.states.at(f.Grid.Cell(x, y)); where != doubtful {
		return where
	}
	return f.trim.LocateAt(u, v)
}

// contains is like f.trim.Contains, and also tells a point that is clear of the bands.
func (f *face) contains(u, v float64) brep.Location {
	where := f.locate(u, v)
	if where == brep.NearOutside && f.trim.Contains(shape.UV{u, v}) {
		return brep.NearInside
	}
	return where
}

// locatePoint says where a point of an analytic face's surface is.
func (f *face) locatePoint(p r3.Vec) brep.Location {
	if f.angles() > 0 {
		if where := f.mapped(p); where != doubtful {
			return where
		}
	}
	return f.locate(f.analytic.Invert(p))
}

// mapped returns what a map over pseudo-angles says of a point of the surface. On a sphere or a torus, any point stands for its foot.
func (f *face) mapped(p r3.Vec) brep.Location {
	q := f.Frame.LocalPoint(p)
	v := q.Z * f.Cone[3]
	switch f.kind {
	case sphereLeaf:
		v = simd.PseudoAngle(math.Sqrt(q.X*q.X+q.Y*q.Y), q.Z)
	case ringLeaf:
		out, sin, cos := math.Sqrt(q.X*q.X+q.Y*q.Y)-f.Cone[0], f.Cone[1], f.Cone[2]
		v = simd.PseudoAngle(out*cos+q.Z*sin, q.Z*cos-out*sin)
	}
	return f.states.at(f.Grid.Cell(simd.PseudoAngle(q.X, q.Y), v))
}
