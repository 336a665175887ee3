package shape

import "github.com/agentsurface/agentsurface/geometry/r3"

// Moved returns a surface at another place, with the same parameters. If place mirrors,
// Normal and NormalAt give the mirrored normal, which is then no longer du × dv.
func Moved(s Analytic, place *r3.Transform) Analytic {
	switch s := s.(type) {
	case *Plane:
		return &Plane{place.Mul(s.Frame)}
	case *Cylinder:
		return &Cylinder{place.Mul(s.Frame), s.Radius}
	case *Cone:
		return &Cone{place.Mul(s.Frame), s.Radius, s.Sin, s.Cos}
	case *Sphere:
		return &Sphere{place.Mul(s.Frame), s.Radius}
	}
	torus := *s.(*Torus)
	torus.Frame = place.Mul(torus.Frame)
	return &torus
}

// MovedPieces returns some pieces at another place. A crossing's normal is still du × dv, so a mirror reverses it.
func MovedPieces(pieces []Piece, place *r3.Transform) []Piece {
	moved := make([]Piece, len(pieces))
	for i, p := range pieces {
		if sharesPatch(pieces, i) {
			p.patch = moved[i-1].patch
		} else {
			p.patch = make([]Weighted, len(p.patch))
			for k, c := range pieces[i].patch {
				q := place.Dir(c.vec()).AddScaled(c.W, place.Origin)
				p.patch[k] = Weighted{q.X, q.Y, q.Z, c.W}
			}
		}
		p.Centre = place.Point(p.Centre)
		for k, row := range p.ToBox {
			p.ToBox[k] = place.Dir(row)
		}
		moved[i] = p
	}
	return moved
}

// MovedPoints returns how many control points [MovedPieces] copies.
func MovedPoints(pieces []Piece) (n int) {
	for i := range pieces {
		if !sharesPatch(pieces, i) {
			n += len(pieces[i].patch)
		}
	}
	return n
}

// sharesPatch reports whether piece i lies in the same patch as the one before it.
func sharesPatch(pieces []Piece, i int) bool {
	return i > 0 && &pieces[i].patch[0] == &pieces[i-1].patch[0]
}
