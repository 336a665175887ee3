// Package r3 holds the value types of three-dimensional space: vectors, boxes
// and rigid transforms. No operation changes its receiver or allocates.
package r3

import "math"

// Vec is a point or a direction.
type Vec struct{ X, Y, Z float64 }

// V returns the vector with the given coordinates.
func V(x, y, z float64) Vec { return Vec{x, y, z} }

// FromArray is the inverse of [Vec.Array].
func FromArray(a [3]float64) Vec { return Vec{a[0], a[1], a[2]} }

// Array returns the coordinates in the order X, Y, Z.
func (a Vec) Array() [3]float64 { return [3]float64{a.X, a.Y, a.Z} }

// At returns X, Y or Z for axis 0, 1 or 2.
func (a Vec) At(axis int) float64 {
	switch axis {
	case 0:
		return a.X
	case 1:
		return a.Y
	}
	return a.Z
}

// Add returns a + b.
func (a Vec) Add(b Vec) Vec { return Vec{a.X + b.X, a.Y + b.Y, a.Z + b.Z} }

// Sub returns a - b.
func (a Vec) Sub(b Vec) Vec { return Vec{a.X - b.X, a.Y - b.Y, a.Z - b.Z} }

// Neg returns -a.
func (a Vec) Neg() Vec { return Vec{-a.X, -a.Y, -a.Z} }

// Scale returns s·a.
func (a Vec) Scale(s float64) Vec { return Vec{s * a.X, s * a.Y, s * a.Z} }

// AddScaled returns a + s·b.
func (a Vec) AddScaled(s float64, b Vec) Vec { return Vec{a.X + s*b.X, a.Y + s*b.Y, a.Z + s*b.Z} }

// Lerp returns a at s = 0, b at s = 1, and the points of their line otherwise.
func (a Vec) Lerp(b Vec, s float64) Vec {
	return Vec{a.X + s*(b.X-a.X), a.Y + s*(b.Y-a.Y), a.Z + s*(b.Z-a.Z)}
}

// Dot returns the scalar product.
func (a Vec) Dot(b Vec) float64 { return a.X*b.X + a.Y*b.Y + a.Z*b.Z }

// Cross returns the vector product.
func (a Vec) Cross(b Vec) Vec {
	return Vec{a.Y*b.Z - a.Z*b.Y, a.Z*b.X - a.X*b.Z, a.X*b.Y - a.Y*b.X}
}

// Norm2 returns the squared length.
func (a Vec) Norm2() float64 { return a.X*a.X + a.Y*a.Y + a.Z*a.Z }

// Norm returns the length.
func (a Vec) Norm() float64 { return math.Sqrt(a.X*a.X + a.Y*a.Y + a.Z*a.Z) }

// Dist returns the distance between two points.
func (a Vec) Dist(b Vec) float64 { return a.Sub(b).Norm() }

// Unit returns a scaled to length 1. The zero vector stays zero.
func (a Vec) Unit() Vec {
	n := a.Norm2()
	if n == 0 {
		return Vec{}
	}
	return a.Scale(1 / math.Sqrt(n))
}

// Reject returns the part of a that is perpendicular to the unit vector n.
func (a Vec) Reject(n Vec) Vec { return a.AddScaled(-a.Dot(n), n) }

// Perp returns a unit vector perpendicular to a, always the same one.
func (a Vec) Perp() Vec {
	if math.Abs(a.X) > math.Abs(a.Z) {
		return Vec{-a.Y, a.X, 0}.Unit()
	}
	return Vec{0, -a.Z, a.Y}.Unit()
}

// Angle returns the angle between two directions, from 0 to π.
func (a Vec) Angle(b Vec) float64 { return math.Atan2(a.Cross(b).Norm(), a.Dot(b)) }

// IsFinite reports whether no coordinate is infinite or NaN.
func (a Vec) IsFinite() bool { return a.X*0+a.Y*0+a.Z*0 == 0 }
