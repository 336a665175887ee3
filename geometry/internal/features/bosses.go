package features

import "slices"

func init() { register(&family{name: "bosses", runs: 41, listed: 35, find: findBosses}) }

// findBosses reads each outside diameter that is not on the axis of a turned body.
func findBosses(g *graph) {
	for _, s := range g.stacks {
		if s.inward || s.turned {
			continue
		}
		last := len(s.rings) - 1
		rooted := [2]bool{g.endOf(s, s.rings[0], 0).walled, g.endOf(s, s.rings[last], 1).walled}
		if rooted[1] && !rooted[0] {
			s = s.flipped()
		}
		walls := wallsOf(s)
		for k, i := range walls {
			// A cone or a dome goes with the wall below it, or else with the first.
			from, to := i, len(s.rings)
			if k == 0 {
				from = 0
			}
			if k+1 < len(walls) {
				to = walls[k+1]
			}
			g.addBoss(s, i, from, to, rooted[0] != rooted[1])
		}
	}
}

// wallsOf returns the rings that are whole diameters, or failing those the widest cone or ball.
func wallsOf(s *stack) (walls []int) {
	widest := -1
	for i, r := range s.rings {
		switch {
		case r.cover < roundCover || r.node().claimed || r.trim():
		case r.wall():
			walls = append(walls, i)
		case r.node().Kind != Torus && (widest < 0 || r.most() > s.rings[widest].most()):
			widest = i
		}
	}
	if walls == nil && widest >= 0 {
		return []int{widest}
	}
	return walls
}

func (g *graph) addBoss(s *stack, i, from, to int, directed bool) {
	wall := s.rings[i]
	z, _ := s.stretch(i)
	var nodes []*node
	for k, r := range s.rings[from:to] {
		if r.node().claimed {
			continue
		}
		if !r.trim() {
			reach, _ := s.stretch(from + k)
			nodes, z = append(nodes, r.nodes...), [2]float64{min(z[0], reach[0]), max(z[1], reach[1])}
		}
		for end := range 2 {
			tops := capped(r, g.endOf(s, r, end).planes)
			nodes = append(nodes, unclaimed(tops)...)
		}
	}
	for _, r := range s.rings[from:to] {
		for _, n := range slices.Concat(r.nodes, nodes) {
			n.raised = true
		}
	}
	g.add(found{
		family: "bosses", recordType: "BossRecord", nodes: nodes, proved: wall.cover > 0.99 && g.exposed(g.margin(), wall.nodes...),
		describe: func(sh *sheet) {
			sh.direction("axis", s.dir)
			sh.point("location", s.point(z[1]))
			sh.size("diameter", 2*wall.most())
			sh.size("height", z[1]-z[0])
			sh.sizeIfAny("taper", wall.taper())
			sh.label("boss Ø# x # high", 2*wall.most(), z[1]-z[0])
			sh.labelIfAny(", #° taper", wall.taper())
			if sh.anchor(s.point((z[0]+z[1])/2), s.dir); directed {
				sh.aim(s.point(z[0]), s.dir)
				sh.from(s.dir)
			}
		},
	})
}
