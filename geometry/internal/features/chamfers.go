package features

import (
	"math"
	"slices"

	"github.com/agentsurface/agentsurface/geometry/r3"
)

func init() { register(&family{name: "chamfers", runs: 80, listed: 52, find: findChamfers}) }

func findChamfers(g *graph) {
	for _, n := range g.nodes {
		if n.claimed {
			continue
		}
		v, proved := n.bevel, true
		if v == nil {
			v, proved = g.stockBevel(n), false
		}
		if v == nil {
			continue
		}
		f := found{family: "chamfers", recordType: "Chamfer", nodes: []*node{n}, describe: func(s *sheet) { describeChamfer(s, n, v) }}
		if f.proved = proved && g.exposed(min(v.legs[0], v.legs[1])/4, n); n.Kind == Plane {
			f.class = "chamfer"
		}
		g.add(f)
	}
}

// stockBevel reads a slanted plane as a chamfer between two sides of the stock,
// where other cuts have taken away the faces that it met.
func (g *graph) stockBevel(n *node) *bevel {
	if n.Kind != Plane || g.frame[1] == (r3.Vec{}) || slices.ContainsFunc(n.sides, func(s side) bool { return s.fold() == concave }) {
		return nil
	}
	var ways []r3.Vec
	for _, axis := range g.frame {
		if lean := n.Dir.Dot(axis); math.Abs(lean) > minBevel {
			ways = append(ways, axis.Scale(math.Copysign(1, lean)))
		} else if math.Abs(lean) > angleTolerance {
			return nil
		}
	}
	if len(ways) != 2 || !g.onHull(n) {
		return nil
	}
	// Beside another slanted face of the hull, it is one side of a polygon.
	if slices.ContainsFunc(n.sides, func(s side) bool {
		return s.to.Kind == Plane && square(s.to.Dir, ways[0].Cross(ways[1])) && !g.aligned(s.to.Dir) && g.onHull(s.to)
	}) {
		return nil
	}
	var supports [2]*node
	for k, way := range ways {
		for _, m := range g.nodes {
			if m.Kind == Plane && along(m.Dir, way) && (supports[k] == nil || supports[k].height(m.At) > 0) && m.raised == n.raised && g.onHull(m) {
				supports[k] = m
			}
		}
		if supports[k] == nil {
			return nil
		}
	}
	return bevelBetween(n, supports[0], supports[1])
}

func describeChamfer(s *sheet, n *node, v *bevel) {
	long, short := max(v.legs[0], v.legs[1]), min(v.legs[0], v.legs[1])
	s.size("leg1", long)
	s.size("leg2", short)
	s.size("angle", degrees(math.Atan2(short, long)))
	s.trait("turned", n.Kind == Cone)
	if Number(long) == Number(short) {
		s.label("chamfer # x 45°", long)
	} else {
		s.label("chamfer # x #", long, short)
	}
	if n.Kind == Cone {
		s.axis(n.Dir)
		s.point("at", centroid(n))
		s.set("corner", nil)
		s.anchor(level(n.At, n.Dir, v.supports[0].At.Dot(n.Dir)), n.Dir)
		s.extent("diameter", 2*v.supports[1].Radius)
		s.label(" on Ø#", 2*v.supports[1].Radius)
		return
	}
	run := v.supports[0].Dir.Cross(v.supports[1].Dir).Unit()
	lo, hi := span(run, n)
	corner := level(v.corner, run, (lo+hi)/2)
	s.axis(run)
	s.point("at", centroid(n))
	s.point("corner", corner)
	s.extent("length", hi-lo)
	s.anchor(corner, run)
}
