package query

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/agentsurface/agentsurface/geometry/internal/brep"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// Files list as a solid's voids whatever shells it has after the first: also lumps
// beside it, islands in its voids, and its own outside. A shell is a void only if an
// odd number of the others surround it.

// MendVoids turns round each shell that was wrongly taken for a void, or for the
// outside, and notes that in the model's repairs. It changes the model, so it must
// come before any other use of it.
func (s *Scene) MendVoids(ctx context.Context) error {
	c := s.Cursor()
	defer c.Release()
	for i := range s.bodies {
		b := &s.bodies[i]
		if !b.encloses || len(b.Shells) < 2 {
			continue
		}
		var outer, voids, wrong []brep.Shell
		for k, shell := range b.Shells {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			void, sure := c.surrounded(b, shell)
			if !sure {
				void = k > 0
			}
			if void != (k > 0) {
				wrong = append(wrong, shell)
			}
			if void {
				voids = append(voids, shell)
			} else {
				outer = append(outer, shell)
			}
		}
		if len(wrong) == 0 || len(outer) == 0 {
			continue
		}
		for _, shell := range wrong {
			for k := shell.From; k < shell.To; k++ {
				b.Faces[k].Flip()
				b.faces[k].out = -b.faces[k].out
			}
		}
		b.Shells = slices.Concat(outer[:1], voids)
		s.Model.Repairs = append(s.Model.Repairs, fmt.Sprintf("%d shell(s) of solid #%d were listed as voids but bound material, or the reverse", len(wrong), b.Entity))
	}
	return nil
}

// surrounded reports whether a shell lies inside an odd number of its body's others.
// It is sure if every clear line of sight agrees, which they do not where shells cross.
func (c *Cursor) surrounded(b *body, shell brep.Shell) (odd, sure bool) {
	var votes [2]int
	for i, d := range probes {
		p, ok := pointOf(b.Faces[shell.From+i*(shell.To-shell.From)/len(probes)])
		if !ok {
			continue
		}
		touching := 1e-6*b.size + 4*b.Gap
		c.crossings = c.crossings[:0]
		c.trace(b, p, d, -touching, math.Inf(1), true)
		others := slices.DeleteFunc(c.crossings, func(x crossing) bool { return int(x.face) >= shell.From && int(x.face) < shell.To })
		if slices.ContainsFunc(others, func(x crossing) bool { return x.where != brep.Inside || x.t < touching }) {
			continue
		}
		// Several cells of one face may each report the same crossing.
		slices.SortFunc(others, func(x, y crossing) int { return cmp.Or(cmp.Compare(x.face, y.face), cmp.Compare(x.t, y.t)) })
		others = slices.CompactFunc(others, func(x, y crossing) bool { return x.face == y.face && math.Abs(x.t-y.t) < 1e-7*b.size })
		votes[len(others)%2]++
	}
	return votes[1] > 0, min(votes[0], votes[1]) == 0 && votes[0]+votes[1] > 1
}

// pointOf returns some point of a face.
func pointOf(f *brep.Face) (p r3.Vec, ok bool) {
	switch {
	case len(f.Loops) > 0:
		return f.Loops[0][0].Edge.Mid(), true
	case f.Trim != nil:
		uv := f.Trim.Rect.Center()
		p, _, _ = f.Surface.Eval(uv[0], uv[1])
		return p, true
	}
	return p, false
}
