package features

func init() {
	register(&family{name: "section_recesses", runs: 63, listed: 32, find: findSectionRecesses})
}

// findSectionRecesses reads any other open profile that runs through: a dovetail, a T-slot, a round notch.
func findSectionRecesses(g *graph) {
	g.eachRecess(func(r *recess) {
		if r.floors != nil || r.closed {
			return
		}
		g.name(r, found{family: "section_recesses", recordType: "SectionRecess", nodes: r.walls, describe: func(s *sheet) {
			if sides := g.describeProfile(s, r); sides == 1 && r.walls[0].Kind == Cylinder {
				s.size("radius", r.walls[0].Radius)
				s.label("R# notch, # long", r.walls[0].Radius, r.depth())
			} else {
				s.label("#-sided notch, # long", sides, r.depth())
				r.labelRadii(s, r.cornerRadius(true))
			}
		}})
	})
}
