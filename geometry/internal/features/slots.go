package features

func init() { register(&family{name: "slots", runs: 51, listed: 22, find: findSlots}) }

// findSlots reads a closed rectangle, or one with round ends, cut right through.
func findSlots(g *graph) {
	g.eachRecess(func(r *recess) {
		b := g.rectangleOf(r)
		if b == nil || r.floors != nil || !r.closed || b.walls(0)+b.walls(1) != 4 {
			return
		}
		f := found{family: "slots", recordType: "Slot", nodes: r.walls, describe: func(s *sheet) {
			b.describe(s, r)
			s.label("slot # x # through", b.size(0), b.size(1))
			b.describeEnds(s, r)
		}}
		if b.end == 0 {
			f.class = "rectangular_passage"
		}
		g.name(r, f)
	})
}
