package r3

import "math"

// Transform is a motion that keeps lengths, given as the frame to which it
// takes the origin and the axes. X, Y and Z must be orthonormal; they are
// left-handed in a mirror image. The zero Transform is not valid: start from
// [Identity].
type Transform struct{ Origin, X, Y, Z Vec }

// Identity returns the transform that moves nothing.
func Identity() Transform { return Transform{X: Vec{X: 1}, Y: Vec{Y: 1}, Z: Vec{Z: 1}} }

// Frame returns the right-handed frame at origin whose Z runs along z and whose
// X is as near to x as it can be. Where x is zero or along z, any X is chosen.
func Frame(origin, z, x Vec) Transform {
	z = z.Unit()
	x = x.Unit().Reject(z)
	if x.Norm2() < 1e-20 {
		x = z.Perp()
	}
	x = x.Unit().Reject(z).Unit()
	return Transform{origin, x, z.Cross(x), z}
}

// Pose returns the rotation by the quaternion (w, x, y, z), of any length but
// zero, followed by a shift to position.
func Pose(position Vec, quaternion [4]float64) Transform {
	w, x, y, z := quaternion[0], quaternion[1], quaternion[2], quaternion[3]
	s := 2 / (w*w + x*x + y*y + z*z)
	return Transform{
		Origin: position,
		X:      Vec{1 - s*(y*y+z*z), s * (x*y + w*z), s * (x*z - w*y)},
		Y:      Vec{s * (x*y - w*z), 1 - s*(x*x+z*z), s * (y*z + w*x)},
		Z:      Vec{s * (x*z + w*y), s * (y*z - w*x), 1 - s*(x*x+y*y)},
	}
}

// Rotation returns the right-handed turn by angle radians about an axis
// through the origin.
func Rotation(axis Vec, angle float64) Transform {
	sin, cos := math.Sincos(angle / 2)
	a := axis.Unit().Scale(sin)
	return Pose(Vec{}, [4]float64{cos, a.X, a.Y, a.Z})
}

// Point returns the image of the point p.
func (t *Transform) Point(p Vec) Vec {
	return Vec{
		t.Origin.X + t.X.X*p.X + t.Y.X*p.Y + t.Z.X*p.Z,
		t.Origin.Y + t.X.Y*p.X + t.Y.Y*p.Y + t.Z.Y*p.Z,
		t.Origin.Z + t.X.Z*p.X + t.Y.Z*p.Y + t.Z.Z*p.Z,
	}
}

// Dir returns the image of the direction d.
func (t *Transform) Dir(d Vec) Vec {
	return Vec{
		t.X.X*d.X + t.Y.X*d.Y + t.Z.X*d.Z,
		t.X.Y*d.X + t.Y.Y*d.Y + t.Z.Y*d.Z,
		t.X.Z*d.X + t.Y.Z*d.Y + t.Z.Z*d.Z,
	}
}

// LocalPoint returns the point whose image is p: its coordinates in the frame.
func (t *Transform) LocalPoint(p Vec) Vec { return t.LocalDir(p.Sub(t.Origin)) }

// LocalDir returns the direction whose image is d.
func (t *Transform) LocalDir(d Vec) Vec { return Vec{t.X.Dot(d), t.Y.Dot(d), t.Z.Dot(d)} }

// Mul returns the transform that applies u and then t.
func (t *Transform) Mul(u Transform) Transform {
	return Transform{t.Point(u.Origin), t.Dir(u.X), t.Dir(u.Y), t.Dir(u.Z)}
}

// Inverse returns the transform that undoes t.
func (t *Transform) Inverse() Transform {
	return Transform{t.LocalPoint(Vec{}), t.LocalDir(Vec{X: 1}), t.LocalDir(Vec{Y: 1}), t.LocalDir(Vec{Z: 1})}
}

// Mirrors reports whether t turns right hands into left hands.
func (t *Transform) Mirrors() bool { return t.X.Cross(t.Y).Dot(t.Z) < 0 }

// Box returns the smallest axis-aligned box that holds the image of b.
func (t *Transform) Box(b Box) Box {
	if b.IsEmpty() {
		return b
	}
	out := EmptyBox()
	for i := range 8 {
		out = out.Add(t.Point(b.Corner(i)))
	}
	return out
}
