package shape

import "github.com/agentsurface/agentsurface/geometry/r3"

// net fills dst with the control points of a rectangle within one patch. It
// returns that patch and the rectangle's place in it.
func (s *Spline) net(r Rect, dst []Weighted) (patch []Weighted, place Rect) {
	var i, j int
	i, place.Lo[0], place.Hi[0] = s.axes[0].part(r.Lo[0], r.Hi[0])
	j, place.Lo[1], place.Hi[1] = s.axes[1].part(r.Lo[1], r.Hi[1])
	patch = s.patch(i, j)
	copy(dst, patch)
	restrictNet(dst, s.order, place)
	return patch, place
}

func restrictNet(net []Weighted, order [2]int, place Rect) {
	for b := range order[1] {
		restrict(net[b:], order[0], order[1], place.Lo[0], place.Hi[0])
	}
	for a := range order[0] {
		restrict(net[a*order[1]:], order[1], 1, place.Lo[1], place.Hi[1])
	}
}

// Reach returns the greatest dir·p over the part of r where keep holds, or floor
// if that is greater. touches says whether keep may hold anywhere in a rectangle.
// The caller covers the boundary of that part; this finds summits within it.
func (s *Spline) Reach(r Rect, dir r3.Vec, floor float64, touches func(Rect) bool, keep func(UV) bool) float64 {
	net := make([]Weighted, s.order[0]*s.order[1])
	// The summit of a cell is its point nearest to a point that is far away along dir.
	const far = 1e5
	var search func(cell Rect, depth int)
	search = func(cell Rect, depth int) {
		if !touches(cell) {
			return
		}
		if s.net(cell, net); hullReach(net, dir) <= floor+reachSlack {
			return
		}
		if depth < 4 {
			low, high := cell.Halves(depth % 2)
			search(low, depth+1)
			search(high, depth+1)
			return
		}
		if uv, p := settle(s.Eval, net[0].point().AddScaled(far*s.size, dir), cell.Center(), cell); keep(uv) {
			floor = max(floor, p.Dot(dir))
		}
	}
	s.Cells(r, func(cell Rect) { search(cell, 0) })
	return floor
}

// Cells visits the parts of r that each lie within one patch.
func (s *Spline) Cells(r Rect, visit func(Rect)) {
	us, vs := s.Breaks(0, r.Lo[0], r.Hi[0]), s.Breaks(1, r.Lo[1], r.Hi[1])
	for i := 1; i < len(us); i++ {
		for j := 1; j < len(vs); j++ {
			visit(Rect{UV{us[i-1], vs[j-1]}, UV{us[i], vs[j]}})
		}
	}
}

// Hull returns a box that holds the image of r.
func (s *Spline) Hull(r Rect) r3.Box {
	box := r3.EmptyBox()
	s.Cells(r, func(cell Rect) {
		i, _, _ := s.axes[0].locate(cell.Center()[0])
		j, _, _ := s.axes[1].locate(cell.Center()[1])
		box = box.Union(s.boxes[i*s.axes[1].count()+j])
	})
	return box
}

// Extendable returns the part of r on which s may be used. Past an open side its
// end patches go on for a little way, so that a gap there can be bridged.
func (s *Spline) Extendable(r Rect) Rect {
	const share = 0.1
	for k, a := range s.axes {
		if a.domain.Closed {
			continue
		}
		lo, hi := a.domain.Lo, a.domain.Hi
		if !a.domain.PoleLo {
			lo -= share * (a.breaks[1] - lo)
		}
		if !a.domain.PoleHi {
			hi += share * (hi - a.breaks[len(a.breaks)-2])
		}
		r.Lo[k], r.Hi[k] = Clamp(r.Lo[k], lo, hi), Clamp(r.Hi[k], lo, hi)
	}
	return r
}
