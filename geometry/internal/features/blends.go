package features

func init() { register(&family{name: "blends", runs: 82, listed: 51, find: findBlends}) }

// findBlends reads the rounds that are no plain fillet: full rounds, corners, and those along a curved edge.
func findBlends(g *graph) {
	for _, n := range g.nodes {
		if n.claimed || n.blend == nil {
			continue
		}
		g.add(found{family: "blends", recordType: "Blend", nodes: []*node{n}, proved: n.blend.whole, describe: func(s *sheet) {
			at := centroid(n)
			s.anchor(at, n.Dir)
			switch n.Kind {
			case Torus:
				s.point("path.center", n.At)
				s.set("path.normal", TidyDirection(s.Axis))
				s.size("path.radius", n.Radius)
			case Cylinder, Cone:
				s.point("path.at", level(n.At, n.Dir, at.Dot(n.Dir)))
				s.set("path.direction", TidyDirection(s.Axis))
			case Sphere:
				s.point("path.at", n.At)
			default:
				s.point("path.at", at)
			}
			describeRadius(s, n, "blend")
		}})
	}
}
