package features

import (
	"math"
	"slices"

	"github.com/agentsurface/agentsurface/geometry/internal/shape"
)

func init() { register(&family{name: "pads", runs: 45, listed: 36, find: findPads}) }

// findPads reads what stands within a plane and is not round.
func findPads(g *graph) {
	var pads []*recess
	for _, base := range g.nodes {
		for i := range base.loops {
			l := &base.loops[i]
			if !l.inner || !l.folds(concave) {
				continue
			}
			g.raise(base, l)
			k := g.skirt(base, l.sides, concave)
			for _, n := range k.trims {
				for j := range n.sides {
					g.footing[n.sides[j].Edge.Index] = true
				}
			}
			if walls := unclaimed(append(k.walls, k.slopes...)); len(walls) > 0 {
				pads = append(pads, g.finish(&recess{axis: base.Dir, floors: []*node{base}, walls: walls, closed: true}))
			}
		}
	}
	for _, r := range pads {
		g.addPad(r)
	}
}

// topsOf returns the planes that close a pad, beyond any chamfers and rounds.
func (g *graph) topsOf(r *recess) (tops []*node) {
	var look func(n *node, direct bool)
	look = func(n *node, direct bool) {
		for i := range n.sides {
			switch to := n.sides[i].to; {
			case to.Kind == Plane && along(to.Dir, r.axis) && g.equal(to.At.Dot(r.axis), r.hi) && !to.claimed:
				tops = with(tops, to)
			case direct && to.trims(convex):
				look(to, false)
			}
		}
	}
	for _, n := range r.walls {
		look(n, true)
	}
	return tops
}

func (g *graph) addPad(r *recess) {
	tops := g.topsOf(r)
	g.add(found{
		family: "pads", recordType: "Pad", nodes: slices.Concat(r.walls, tops),
		proved: tops != nil && r.draft < math.Asin(maxDraft) && g.openTo(r.axis, r.hi, r.walls),
		describe: func(s *sheet) {
			corners := g.outline(r)
			at, across := shape.Mean(corners), r.axis.Perp()
			if r.flats != nil && r.flats[0].lean(r.axis) < maxDraft {
				across = r.flats[0].Dir.Reject(r.axis).Unit()
			}
			s.axis(r.axis)
			s.set("open_sign", s.ruler(r.axis).sign(r.axis))
			s.point("at", at)
			s.section(r.axis, across, corners)
			s.size("height", r.depth())
			s.count("sides", len(r.flats))
			s.count("curved_sides", len(r.arcs))
			s.sizeIfAny("corner_radius", r.cornerRadius(false))
			s.sizeIfAny("draft", degrees(r.draft))
			s.aim(level(at, r.axis, r.lo), r.axis)
			s.from(r.axis)
			oblong := len(r.flats) == 4 && !slices.ContainsFunc(r.flats, func(n *node) bool {
				d := n.Dir.Reject(r.axis).Unit()
				return n.lean(r.axis) >= maxDraft || !parallel(d, across) && !square(d, across)
			})
			if oblong {
				u0, u1 := span(across, r.walls...)
				v0, v1 := span(r.axis.Cross(across), r.walls...)
				s.size("length", max(u1-u0, v1-v0))
				s.size("width", min(u1-u0, v1-v0))
				s.label("pad # x # x # high", max(u1-u0, v1-v0), min(u1-u0, v1-v0), r.depth())
			} else {
				s.label("#-sided pad, # high", float64(len(r.flats)+len(r.arcs)), r.depth())
			}
			r.labelRadii(s, r.cornerRadius(false))
		},
	})
}
