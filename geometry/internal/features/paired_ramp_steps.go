package features

import "math"

func init() { register(&family{name: "paired_ramp_steps", runs: 49, listed: 30, find: findRampSteps}) }

// findRampSteps reads a step whose wall is two slanted planes that meet in a ridge or a valley.
func findRampSteps(g *graph) {
	g.eachRecess(func(r *recess) {
		if r.floors == nil || r.closed || !r.plain(2) {
			return
		}
		a, b := r.flats[0], r.flats[1]
		if g.aligned(a.Dir) || g.aligned(b.Dir) || parallel(a.Dir, b.Dir) {
			return
		}
		shape := "ridge"
		if r.convex {
			shape = "valley"
		}
		apex := meet(a, b, r.axis, level(a.At, r.axis, r.hi))
		angle := degrees(math.Pi - a.Dir.Angle(b.Dir))
		g.name(r, found{family: "paired_ramp_steps", recordType: "PairedRampStep", class: "2sides_through_step", nodes: r.core(), describe: func(s *sheet) {
			g.describeProfile(s, r)
			s.size("included_angle", angle)
			s.point("apex", apex)
			s.trait("shape", shape)
			s.label("step # deep with a #° "+shape, r.depth(), angle)
		}})
	})
}
