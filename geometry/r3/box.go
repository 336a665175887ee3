package r3

import "math"

// Box is an axis-aligned box, closed on every side. The zero Box holds the
// origin; start from [EmptyBox] to collect points.
type Box struct{ Min, Max Vec }

// EmptyBox returns the box that holds nothing.
func EmptyBox() Box {
	inf := math.Inf(1)
	return Box{Vec{inf, inf, inf}, Vec{-inf, -inf, -inf}}
}

// IsEmpty reports whether the box holds no point.
func (b Box) IsEmpty() bool { return !(b.Min.X <= b.Max.X && b.Min.Y <= b.Max.Y && b.Min.Z <= b.Max.Z) }

// Add returns the smallest box that holds b and p.
func (b Box) Add(p Vec) Box { return Box{lower(b.Min, p), upper(b.Max, p)} }

// Union returns the smallest box that holds both boxes.
func (b Box) Union(c Box) Box { return Box{lower(b.Min, c.Min), upper(b.Max, c.Max)} }

// Intersect returns what both boxes hold, which may be empty.
func (b Box) Intersect(c Box) Box { return Box{upper(b.Min, c.Min), lower(b.Max, c.Max)} }

// Grow returns b with every side moved outward by d.
func (b Box) Grow(d float64) Box { return Box{b.Min.Sub(Vec{d, d, d}), b.Max.Add(Vec{d, d, d})} }

// Size returns the lengths of the sides.
func (b Box) Size() Vec { return b.Max.Sub(b.Min) }

// Center returns the middle of the box.
func (b Box) Center() Vec { return b.Min.Lerp(b.Max, 0.5) }

// Diagonal returns the distance between opposite corners, or 0 for an empty box.
func (b Box) Diagonal() float64 {
	if b.IsEmpty() {
		return 0
	}
	return b.Size().Norm()
}

// Contains reports whether p is in the box.
func (b Box) Contains(p Vec) bool {
	return b.Min.X <= p.X && p.X <= b.Max.X && b.Min.Y <= p.Y && p.Y <= b.Max.Y && b.Min.Z <= p.Z && p.Z <= b.Max.Z
}

// Dist2 returns the squared distance from p to the box, 0 inside it.
func (b Box) Dist2(p Vec) float64 { return upper(upper(b.Min.Sub(p), p.Sub(b.Max)), Vec{}).Norm2() }

// Corner returns corner i of 8. Bits 0, 1 and 2 of i choose Max in X, Y and Z.
func (b Box) Corner(i int) Vec {
	p := b.Min
	if i&1 != 0 {
		p.X = b.Max.X
	}
	if i&2 != 0 {
		p.Y = b.Max.Y
	}
	if i&4 != 0 {
		p.Z = b.Max.Z
	}
	return p
}

func lower(a, b Vec) Vec {
	if b.X < a.X {
		a.X = b.X
	}
	if b.Y < a.Y {
		a.Y = b.Y
	}
	if b.Z < a.Z {
		a.Z = b.Z
	}
	return a
}

func upper(a, b Vec) Vec {
	if b.X > a.X {
		a.X = b.X
	}
	if b.Y > a.Y {
		a.Y = b.Y
	}
	if b.Z > a.Z {
		a.Z = b.Z
	}
	return a
}
