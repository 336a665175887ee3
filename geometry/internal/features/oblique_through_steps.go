package features

import "math"

func init() {
	register(&family{name: "oblique_through_steps", runs: 57, listed: 28, find: findObliqueSteps})
}

// findObliqueSteps reads a shoulder whose wall runs askew across the body, or leans.
func findObliqueSteps(g *graph) {
	g.eachRecess(func(r *recess) {
		c := g.creaseOf(r)
		if c == nil {
			return
		}
		floor := 0
		if a, b := g.aligned(c.planes[0].Dir), g.aligned(c.planes[1].Dir); b && !a || a == b && c.leg(1) > c.leg(0) {
			floor = 1
		}
		up, askew := c.planes[floor].Dir, math.Pi/2
		for _, d := range g.frame {
			askew = min(askew, math.Acos(min(1, math.Abs(d.Dot(c.run)))))
		}
		if g.aligned(c.run) {
			askew = 0
		}
		depth := c.ends[1-floor].Sub(c.corner).Dot(up)
		f := found{family: "oblique_through_steps", recordType: "ObliqueThroughStep", nodes: c.nodes, describe: func(s *sheet) {
			s.size("depth", depth)
			s.size("width", c.leg(floor))
			s.size("angle", degrees(askew))
			s.size("included_angle", c.angle())
			c.describe(s)
			s.from(up)
			s.label("step # deep, # long", depth, c.length)
			s.labelIfAny(", #° askew", degrees(askew))
			if !square(up, c.planes[1-floor].Dir) {
				s.label(", wall at #°", c.angle())
			}
		}}
		if square(up, c.planes[1-floor].Dir) {
			f.class = "slanted_through_step"
		}
		g.name(r, f)
	})
}
