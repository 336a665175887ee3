package features

func init() { register(&family{name: "pockets", runs: 50, listed: 20, find: findPockets}) }

// findPockets reads a floor within a rectangle, or a rectangular notch out of a corner.
func findPockets(g *graph) {
	g.eachRecess(func(r *recess) {
		b := g.rectangleOf(r)
		if b == nil || r.floors == nil || b.walls(0) != b.walls(1) {
			return
		}
		notch := b.walls(0) == 1
		if notch == r.closed {
			return
		}
		f := found{family: "pockets", recordType: "Pocket", nodes: r.all(), describe: func(s *sheet) {
			b.describe(s, r)
			s.trait("edge_anchored", notch)
			s.set("rectangular_boundary", b.end == 0)
			if notch {
				s.label("corner ")
			}
			s.label("pocket # x # x # deep", b.size(0), b.size(1), r.depth())
			b.describeEnds(s, r)
		}}
		if notch {
			f.class = "rectangular_blind_step"
		} else if b.end == 0 {
			f.class = "rectangular_pocket"
		}
		g.name(r, f)
	})
}
