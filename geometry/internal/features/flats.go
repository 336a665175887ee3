package features

import "math"

func init() { register(&family{name: "flats", runs: 42, listed: 60, find: findFlats}) }

// findFlats reads a plane that cuts a chord across an outside diameter, with the shoulders that end it.
func findFlats(g *graph) {
	ringOf := map[*node]*ring{}
	for _, s := range g.stacks {
		for _, r := range s.rings {
			for _, n := range r.nodes {
				if !s.inward && n.Kind == Cylinder && n.claimed {
					ringOf[n] = r
				}
			}
		}
	}
	// Two flats may share a shoulder, so none is claimed until all are found.
	var flats []found
	for _, n := range g.nodes {
		if n.Kind == Plane && !n.claimed && len(ringOf) > 0 {
			if r := chordOf(n, ringOf); r != nil {
				flats = append(flats, g.flat(n, r.node()))
			}
		}
	}
	for _, f := range flats {
		g.add(f)
	}
}

// chordOf returns the widest ring that the plane meets along both of its long sides.
func chordOf(n *node, ringOf map[*node]*ring) (widest *ring) {
	met := map[*ring][2]bool{}
	for _, s := range n.outer().sides {
		r := ringOf[s.to]
		if r == nil || s.turn != convex || !square(n.Dir, s.to.Dir) {
			continue
		}
		ways := met[r]
		if s.tangent.Dot(r.node().Dir) > 0 {
			ways[1] = true
		} else {
			ways[0] = true
		}
		if met[r] = ways; ways[0] && ways[1] && (widest == nil || r.most() > widest.most()) {
			widest = r
		}
	}
	return widest
}

func (g *graph) flat(n, shaft *node) found {
	axis, offset := shaft.Dir, -n.height(shaft.At)
	nodes := []*node{n}
	for _, s := range n.outer().sides {
		if s.turn == concave && s.to.Kind == Plane && parallel(s.to.Dir, axis) && !s.to.claimed && -reach(n.Dir.Neg(), s.to) > n.At.Dot(n.Dir)-g.margin() {
			nodes = with(nodes, s.to)
		}
	}
	lo, hi := span(axis, n)
	at := level(shaft.At, axis, (lo+hi)/2).AddScaled(offset, n.Dir)
	return found{
		family: "flats", recordType: "Flat", nodes: nodes, proved: g.exposed(shaft.Radius-offset, n),
		describe: func(s *sheet) {
			s.axis(axis)
			s.direction("normal", n.Dir)
			s.point("at", at)
			s.size("depth", shaft.Radius-offset)
			s.size("length", hi-lo)
			s.size("width", 2*math.Sqrt(max(0, shaft.Radius*shaft.Radius-offset*offset)))
			s.size("diameter", 2*shaft.Radius)
			s.aim(at, n.Dir)
			s.from(n.Dir)
			s.label("flat # deep x # on Ø#", shaft.Radius-offset, hi-lo, 2*shaft.Radius)
		},
	}
}
