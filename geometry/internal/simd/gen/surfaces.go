package main

// Rays and surfaces, in four float64. The thresholds are those of packages shape and query, which give their reasons.
const (
	parallelSlope = 1e-12
	facetBand     = 1e-9
	minSlope      = 1e-25
	backOff       = 1e-14
	limitSlack    = 2e-6
	// apexDiscriminant is how far below zero rounding puts the discriminant of a ray through a cone's apex.
	apexDiscriminant = -1e-22
	// apexRadius is the distance from a cone's axis within which rounding may decide a point's angle.
	apexRadius = 1e-8
)

// aim gives the rays of a camera's pixels.
func aim(l lanes, lens source) {
	x, y := l.get("X", 0).add(lens("Corner", 0)), l.get("Y", 0).add(lens("Corner", 1))
	at := func(field string) vec {
		return lens.vec(field, 0).addScaled(x, lens.vec(field, 3)).addScaled(y, lens.vec(field, 6))
	}
	for k, v := range at("O") {
		l.put("O", k, v)
	}
	d := at("D")
	length := d.dot(d).do(sqrt)
	inverse := l.number(1).div(length)
	for k, v := range d.scale(inverse) {
		l.put("D", k, v)
	}
	byRange := l.bits(0).do(less, lens("Range", 0))
	l.put("Depth", 0, byRange.do(choose, l.number(1), inverse))
	l.put("Limit", 0, byRange.do(choose, l.number(1), length).mul(lens("Limit", 0)))
}

// toFrame gives a ray in the coordinates of a field that is an r3.Transform.
func toFrame(o, d vec, s source, field string) (localO, localD vec) {
	o = o.sub(s.vec(field, 0))
	for k := range 3 {
		axis := s.vec(field, 3+3*k)
		localO[k], localD[k] = o.dot(axis), d.dot(axis)
	}
	return localO, localD
}

// enter takes rays to a tree's space, and moves them up to the ball around it. It gives
// their origins about the tree's centre, their directions and their lengths.
func enter(l lanes, o, d vec, limit value, space source) []value {
	o, d = toFrame(o, d, space, "Place")
	origin := o.sub(space.vec("Centre", 0))
	middle := l.bits(0).sub(origin.dot(d))
	radius := space("Sizes", 0).add(middle.abs().mul(l.number(backOff)))
	start := middle.sub(radius).mul(space("Sizes", 2)).do(floor).mul(space("Sizes", 3)).do(maximum, l.bits(0))
	to := limit.do(minimum, middle.add(radius)).sub(start)
	l.put("Start", 0, start)
	l.put("Range", 0, l.bits(0).sub(space("Sizes", 1)).sub(start))
	l.put("Range", 1, to)
	l.putSingle("Limit", 0, to.mul(l.number(1+limitSlack)))
	for k := range 3 {
		step := start.mul(d[k])
		origin[k] = origin[k].add(step)
		l.put("O", k, o[k].add(step))
		l.put("D", k, d[k])
		l.putSingle("Origin", k, origin[k])
		l.putSingle("Inverse", k, l.number(1).div(d[k].add(l.number(minSlope).withSignOf(d[k]))))
	}
	return []value{origin[0], origin[1], origin[2], d[0], d[1], d[2], to}
}

func (l lanes) inRange(t value) value { return t.within(l.get("Range", 0), l.get("Range", 1)) }

// locate stores root k with the cell of its parameters, as Grid.Cell does, and gives whether that is not 0.
func locate(l lanes, k int, t, valid value, uv [2]value, s source) value {
	cell, valid := cellOf(l, valid, uv, s)
	l.put("T", k, t)
	l.put("Cell", k, cell)
	return valid
}

func cellOf(l lanes, valid value, uv [2]value, s source) (cell, nonzero value) {
	grid := func(field, k int) value { return s("Grid", 2*field+k) }
	const middle, inner, outer, scale, offset, columns = 0, 1, 2, 3, 4, 5
	var inside, place [2]value
	for i, x := range uv {
		x = x.sub(grid(middle, i))
		size := x.abs()
		inside[i], valid = size.do(less, grid(inner, i)), valid.and(size.do(lessOrEqual, grid(outer, i)))
		place[i] = x.mul(grid(scale, i)).add(grid(offset, i)).do(floor)
	}
	return inside[0].and(inside[1]).do(choose, place[1].mul(grid(columns, 0)).add(place[0]), l.number(1)).and(valid), valid
}

func plane(l lanes, s source) value {
	from, d := l.get.vec("O", 0).sub(s.vec("Frame", 0)), l.get.vec("D", 0)
	normal := s.vec("Frame", 9)
	slope := d.dot(normal)
	t := l.bits(0).sub(from.dot(normal)).div(slope)
	valid := l.inRange(t).and(l.number(parallelSlope).do(lessOrEqual, slope.abs()))
	p := from.addScaled(t, d)
	return locate(l, 0, t, valid, [2]value{p.dot(s.vec("Frame", 3)), p.dot(s.vec("Frame", 6))}, s)
}

// cone is shape.Cone.Roots, of which a cylinder is the case whose sine is 0.
func cone(l lanes, s source) value {
	const radius, sin, cos, secant = 0, 1, 2, 3
	o, d := toFrame(l.get.vec("O", 0), l.get.vec("D", 0), s, "Frame")
	cosine, sine := s("Cone", cos), s("Cone", sin)
	w, dw := s("Cone", radius).mul(cosine).add(o[2].mul(sine)), d[2].mul(sine)
	x, y, dx, dy := o[0].mul(cosine), o[1].mul(cosine), d[0].mul(cosine), d[1].mul(cosine)
	form := func(a, b vec) value { return a[0].mul(b[0]).add(a[1].mul(b[1])).sub(a[2].mul(b[2])) }
	p, e := vec{x, y, w}, vec{dx, dy, dw}
	m := p.cross(e)
	discriminant := form(m, m)
	meets := l.number(apexDiscriminant).do(lessOrEqual, discriminant)
	b := form(p, e)
	q := l.bits(0).sub(b.add(discriminant.do(maximum, l.bits(0)).do(sqrt).withSignOf(b)))
	var found [2]value
	for k, t := range [2]value{q.div(form(e, e)), form(p, p).div(q)} {
		// Each face that shares an apex could put it in another. So it gets the face's middle angle, where its cell is doubtful.
		px, py := x.add(t.mul(dx)), y.add(t.mul(dy))
		angle := pseudoAngle(px, py).and(l.number(apexRadius).do(less, px.abs().add(py.abs())))
		found[k] = locate(l, k, t, meets.and(l.inRange(t)), [2]value{angle, o[2].add(t.mul(d[2])).mul(s("Cone", secant))}, s)
	}
	return found[0].do(or, found[1])
}

// sphere is shape.Sphere.Roots.
func sphere(l lanes, s source) value {
	o, d := toFrame(l.get.vec("O", 0), l.get.vec("D", 0), s, "Frame")
	middle := l.bits(0).sub(o.dot(d))
	nearest, radius := o.addScaled(middle, d), s("Cone", 0)
	discriminant := radius.mul(radius).sub(nearest.dot(nearest))
	meets, half := l.bits(0).do(less, discriminant), discriminant.do(sqrt)
	var found [2]value
	for k, t := range [2]value{middle.sub(half), middle.add(half)} {
		p := o.addScaled(t, d)
		rho := p[0].mul(p[0]).add(p[1].mul(p[1])).do(sqrt)
		found[k] = locate(l, k, t, meets.and(l.inRange(t)), [2]value{pseudoAngle(p[0], p[1]), p[2].div(rho.add(p[2].abs()))}, s)
	}
	return found[0].do(or, found[1])
}

// pseudoAngle is simd.PseudoAngle.
func pseudoAngle(x, y value) value {
	p := x.p
	ratio := y.div(x.abs().add(y.abs()).add(p.number(1e-300)))
	return x.do(less, p.bits(0)).do(choose, p.number(2).withSignOf(y).sub(ratio), ratio)
}

// triangle gives the cell 1 near a side, and 2 well within.
func triangle(l lanes, s source) value {
	corner := s.vec("", 0)
	a, b := s.vec("", 3).sub(corner), s.vec("", 6).sub(corner)
	from, d := l.get.vec("O", 0).sub(corner), l.get.vec("D", 0)
	n := a.cross(b)
	slope, height, m := n.dot(d), from.dot(n), d.cross(from)
	steep := n.dot(n).mul(l.number(parallelSlope*parallelSlope)).do(lessOrEqual, slope.mul(slope))
	inverse := l.number(-1).div(slope)
	x, y, t := l.bits(0).sub(b.dot(m).mul(inverse)), a.dot(m).mul(inverse), height.mul(inverse)
	inset := x.do(minimum, y).do(minimum, l.number(1).sub(x).sub(y))
	valid := steep.and(l.inRange(t)).and(l.number(-facetBand).do(lessOrEqual, inset))
	l.put("T", 0, t)
	l.put("Cell", 0, inset.do(less, l.number(facetBand)).do(choose, l.number(1), l.number(2)).and(valid))
	return valid
}

// slantedBox is the start of shape.Piece.Cross. It gives the cell 1 to a ray that meets the box, and 2 if it is also too
// steep to cross the piece twice. T is the place in the box, along its first two axes, of the middle of the ray's way through.
func slantedBox(l lanes, s source) value {
	from, along := l.get.vec("O", 0).sub(s.vec("Centre", 0)), l.get.vec("D", 0)
	near, far := l.get("Range", 0), l.get("Range", 1)
	var o, d vec
	for k := range 3 {
		axis := s.vec("ToBox", 3*k)
		o[k], d[k] = from.dot(axis), along.dot(axis)
		inverse := l.number(-1).div(d[k].add(l.number(minSlope).withSignOf(d[k])))
		middle, half := o[k].mul(inverse), inverse.abs()
		near, far = near.do(maximum, middle.sub(half)), far.do(minimum, middle.add(half))
	}
	t, meets := near.add(far).mul(l.number(0.5)), near.do(lessOrEqual, far)
	for k := range 2 {
		l.put("T", k, o[k].add(t.mul(d[k])))
	}
	steep := s("Slope", 0).mul(d[0].abs()).add(s("Slope", 1).mul(d[1].abs())).do(less, d[2].abs())
	l.put("Cell", 0, steep.do(choose, l.number(2), l.number(1)).and(meets))
	return meets
}
