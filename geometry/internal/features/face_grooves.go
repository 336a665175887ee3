package features

func init() { register(&family{name: "face_grooves", runs: 10, listed: 41, find: findFaceGrooves}) }

const (
	// A floor round an island is a groove if the island's outline is more than
	// islandShare of its own, and the two rise alike to within a factor of rimRatio.
	islandShare, rimRatio = 0.53, 1.9
)

// findFaceGrooves reads a closed track cut into a face, round or not.
func findFaceGrooves(g *graph) {
	for _, floor := range g.nodes {
		if floor.Kind != Plane || floor.claimed || len(floor.loops) < 2 || !floor.outer().folds(concave) {
			continue
		}
		for i := range floor.loops {
			if l := &floor.loops[i]; l.inner && l.folds(concave) && l.length() > islandShare*floor.outer().length() {
				g.readFaceGroove(floor, l)
			}
		}
	}
}

func (g *graph) readFaceGroove(floor *node, island *loop) {
	outer, inner := g.skirt(floor, floor.outer().sides, concave), g.skirt(floor, island.sides, concave)
	if len(outer.walls) == 0 || len(inner.walls) == 0 || floor.claimed {
		return
	}
	base := floor.At.Dot(floor.Dir)
	a, b := g.top(floor.Dir, outer.walls)-base, g.top(floor.Dir, inner.walls)-base
	if max(a, b) > rimRatio*min(a, b) {
		return
	}
	depth, at := min(a, b), centroid(floor)
	round := len(outer.walls) == 1 && len(inner.walls) == 1 && outer.walls[0].Revolved() && inner.walls[0].Revolved()
	track := (floor.outer().length() + island.length()) / 2
	width := (enclosed(floor.outer().sides, floor.Dir)+enclosed(island.sides, floor.Dir))/track + outer.radius + inner.radius
	if len(floor.loops) == 2 {
		width = floor.area()/track + outer.radius + inner.radius
	}
	if round {
		at, width = level(outer.walls[0].At, floor.Dir, base), outer.walls[0].Radius-inner.walls[0].Radius
	}
	nodes := append(append(append(append([]*node{floor}, outer.walls...), inner.walls...), outer.trims...), inner.trims...)
	g.add(found{
		family: "face_grooves", recordType: "FaceGroove", nodes: nodes, proved: g.openTo(floor.Dir, base+depth, nodes[:1]),
		describe: func(s *sheet) {
			s.axis(floor.Dir)
			s.set("open_sign", s.ruler(floor.Dir).sign(floor.Dir))
			s.point("at", at)
			s.size("width", width)
			s.size("depth", depth)
			s.sizeIfAny("floor_radius", outer.radius)
			s.aim(at.AddScaled(depth, floor.Dir), floor.Dir)
			s.from(floor.Dir)
			s.label("face groove # wide x # deep", width, depth)
			if round {
				s.size("outer_diameter", 2*outer.walls[0].Radius)
				s.size("inner_diameter", 2*inner.walls[0].Radius)
				s.label(", Ø# to Ø#", 2*inner.walls[0].Radius, 2*outer.walls[0].Radius)
			} else {
				s.size("length", track)
				s.label(", # round", track)
			}
		},
	})
}
