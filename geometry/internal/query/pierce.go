package query

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/agentsurface/agentsurface/geometry/internal/brep"
	"github.com/agentsurface/agentsurface/geometry/internal/shape"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// On a sphere, a torus and the like, only the file's flags say which side of its
// loops a face is on. The wrong side still closes the solid, but as a rule passes
// through the solid's other faces, which this file looks for.

const (
	// pierceLines is the number of lines that are drawn through one face.
	pierceLines = 24
	// pierceProof is how many of them must enter or leave twice running.
	pierceProof = 3
)

// Pierced names the faces that may be the wrong part of their surface, and that do
// pass through their own solid.
func (s *Scene) Pierced(ctx context.Context) (faces []string) {
	c := s.Cursor()
	defer c.Release()
	for i := range s.bodies {
		b := &s.bodies[i]
		for _, f := range b.Faces {
			if b.encloses && f.RestsOnFlags() && ctx.Err() == nil && c.pierces(b, f) {
				faces = append(faces, fmt.Sprintf("#%d", f.Entity))
			}
		}
	}
	return faces
}

func (c *Cursor) pierces(b *body, f *brep.Face) bool {
	random, r, proofs := rand.New(rand.NewPCG(1, 1)), f.Trim.Rect, 0
	for i := range pierceLines {
		p := shape.PointOn(f.Surface, shape.UV{r.Lo.Lerp(r.Hi, random.Float64())[0], r.Lo.Lerp(r.Hi, random.Float64())[1]})
		if c.outOfTurn(b, f, p, probes[i%len(probes)]) {
			proofs++
		}
	}
	return proofs >= pierceProof
}

// outOfTurn reports whether a line that is clear of all edges crosses a face, and
// enters or leaves the body twice running, well apart.
func (c *Cursor) outOfTurn(b *body, f *brep.Face, o, d r3.Vec) (twice bool) {
	c.crossings = c.crossings[:0]
	c.trace(b, o, d, math.Inf(-1), math.Inf(1), true)
	slices.SortFunc(c.crossings, func(x, y crossing) int { return cmp.Compare(x.t, y.t) })
	crossed := false
	for i, x := range c.crossings {
		if x.where != brep.Inside {
			return false
		}
		crossed = crossed || int(x.face) == f.Index
		if last := c.crossings[max(i-1, 0)]; enters(x, d) == enters(last, d) && x.t-last.t > 1e-6*b.size {
			// Two faces that touch may come in either order.
			near := func(j int, t float64) bool {
				return j >= 0 && j < len(c.crossings) && math.Abs(c.crossings[j].t-t) < 1e-6*b.size+4*b.Gap
			}
			twice = twice || !near(i+1, x.t) && !near(i-2, last.t)
		}
	}
	return twice && crossed
}
