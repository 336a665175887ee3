package features

import (
	"math"

	"github.com/agentsurface/agentsurface/geometry/r3"
)

func init() { register(&family{name: "interior_voids", runs: 1, listed: 70, find: findVoids}) }

// findVoids reads each inner shell as one sealed cavity.
func findVoids(g *graph) {
	for _, shell := range g.body.Shells[min(1, len(g.body.Shells)):] {
		var nodes []*node
		volume := 0.0
		for i := shell.From; i < shell.To; i++ {
			if n := g.nodeOf[i]; n.faces[0].Index == i {
				nodes = append(nodes, n)
			}
			volume -= g.body.Faces[i].Moments().Volume
		}
		if nodes == nil {
			continue
		}
		at := centroid(nodes...)
		g.add(found{
			family: "interior_voids", recordType: "InteriorVoid", nodes: nodes,
			proved: volume > 0 && !g.anySpot(nodes[0], func(s spot) bool { return g.escapes(s.at, s.normal) }),
			describe: func(s *sheet) {
				s.point("at", at)
				s.set("volume", Tidy(volume))
				// As a length, the volume compares to the same tolerance as every other size.
				s.size("equivalent_diameter", math.Cbrt(6*volume/math.Pi))
				s.anchor(at, r3.Vec{})
				s.label("sealed void of # mm³", volume)
			},
		})
	}
}
