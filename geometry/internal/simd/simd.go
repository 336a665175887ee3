// Package simd has the vector kernels of package query, for AVX2 and NEON, and the
// records that they work on. The assembly is generated from the descriptions in gen.
//
// A [Walk] works everywhere. All else needs [Available]; without it, package query
// casts each ray alone. No kernel fuses a multiplication with an addition, so both
// architectures' kernels give the same bits.
package simd

import (
	"math"

	"github.com/agentsurface/agentsurface/geometry/r3"
)

//go:generate go -C gen run . ..

// Ray runs from O along the unit vector D, as far as Limit.
type Ray struct {
	O, D  r3.Vec
	Limit float64
}

// Space is a tree in its place.
type Space struct {
	// Place takes the tree's coordinates to the world's.
	Place  r3.Transform
	Centre r3.Vec
	// Sizes has the radius of a ball that holds the tree, the distance behind its origin at which
	// a ray still hits, and the inverse and then the length of the steps by which a ray is moved.
	Sizes [4]float64
}

// NewSpace returns the space of a tree with the given box and centre.
func NewSpace(place r3.Transform, box r3.Box, centre r3.Vec, touch float64) Space {
	// A ray that moves by a multiple of a power of two keeps round numbers round.
	radius := box.Diagonal() / 2
	_, exponent := math.Frexp(radius / 64)
	step := math.Ldexp(1, exponent)
	return Space{place, centre, [4]float64{radius, touch, 1 / step, step}}
}

// Surface is a trimmed plane, cylinder, cone, sphere or torus.
type Surface struct {
	Frame r3.Transform
	// Grid is over a plane's own parameters. On the others, it is over the [PseudoAngle]
	// about the frame's Z and the distance along a ruling, or the pseudo-angle of a sphere's latitude or about a tube.
	Grid Grid
	// Cone has the radius at the frame's origin, and the sine, cosine and secant of the half-angle.
	// A sphere has only the first. A torus has its major radius, and the sine and cosine of the face's middle on its tube.
	Cone [4]float64
	// Tube has a torus's minor radius, and the least and greatest Z of the face.
	Tube [4]float64
}

// Triangle is its corners. Its cells are [CellOutside], [CellDoubtful] near a side, and [FirstCell] within.
type Triangle [3]r3.Vec

// The numbers of the two cells around a grid, and of the first within it.
const (
	CellOutside = iota
	CellDoubtful
	FirstCell
)

// Grid numbers the cells of a rectangle, row by row. Around it lies a doubtful margin.
// The kernels know the order of its fields.
type Grid struct {
	// Inner and Outer are how far the rectangle and its margin reach from Middle.
	Middle, Inner, Outer [2]float64
	// Scale and Offset take a point, less Middle, to its column plus FirstCell, and its row.
	Scale, Offset [2]float64
	Columns       float64
}

// Cell returns the number of a point's cell.
func (g *Grid) Cell(u, v float64) int {
	u, v = u-g.Middle[0], v-g.Middle[1]
	switch x, y := math.Abs(u), math.Abs(v); {
	case x < g.Inner[0] && y < g.Inner[1]:
		return int(v*g.Scale[1]+g.Offset[1])*int(g.Columns) + int(u*g.Scale[0]+g.Offset[0])
	case x <= g.Outer[0] && y <= g.Outer[1]:
		return CellDoubtful
	}
	return CellOutside
}

// PseudoAngle rises from -2 to 2 as the angle of (x, y) does from -π to π, for the price of one division.
func PseudoAngle(x, y float64) float64 {
	ratio := y / (math.Abs(x) + math.Abs(y) + 1e-300)
	if x < 0 {
		return math.Copysign(2, y) - ratio
	}
	return ratio
}
