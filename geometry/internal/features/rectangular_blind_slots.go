package features

func init() {
	register(&family{name: "rectangular_blind_slots", runs: 53, listed: 23, find: findBlindSlots})
}

// findBlindSlots reads a channel that is stopped at one end.
func findBlindSlots(g *graph) {
	g.eachRecess(func(r *recess) {
		b := g.rectangleOf(r)
		if b == nil || r.floors == nil || r.closed || b.walls(0)+b.walls(1) != 3 {
			return
		}
		if b.walls(0) == 2 {
			b.swap()
		}
		opening := b.dirs[0]
		if b.walled[0][1] {
			opening = opening.Neg()
		}
		f := found{family: "rectangular_blind_slots", recordType: "RectangularBlindSlot", nodes: r.all(), describe: func(s *sheet) {
			at := b.point(0.5, 0.5, r.axis, (r.lo+r.hi)/2)
			s.axes(namedAxis{"axis", opening}, namedAxis{"width_axis", b.dirs[1]}, namedAxis{"depth_axis", r.axis})
			s.size("width", b.size(1))
			s.size("length", b.size(0))
			s.size("depth", r.depth())
			s.sizeIfAny("floor_radius", r.rootRadius)
			s.sizeIfAny("draft", degrees(r.draft))
			s.point("at", at)
			s.set("open_sign", s.ruler(opening).sign(opening))
			s.set("depth_sign", s.ruler(r.axis).sign(r.axis))
			s.aim(at, r.axis)
			s.from(r.axis)
			s.label("blind slot # wide x # deep, # long", b.size(1), r.depth(), b.size(0))
			b.describeEnds(s, r)
		}}
		if b.end == 0 {
			f.class = "rectangular_blind_slot"
		}
		g.name(r, f)
	})
}
