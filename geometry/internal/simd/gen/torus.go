package main

import "slices"

// halleySteps bring a root so near that one of Newton's nearly always ends the search.
const halleySteps = 3

// torus is shape.Torus.Roots for a ray that plainly crosses the face's slice of the torus twice at most.
// Any other ray gets the cells 1 and 0.
func torus(l lanes, s source) value {
	const major, sin, cos = 0, 1, 2
	o, d := toFrame(l.get.vec("O", 0), l.get.vec("D", 0), s, "Frame")
	from, to := torusRange(l, o, d, s)
	length := to.sub(from)
	start, way := o.addScaled(from, d), d.scale(length)

	// The quartic is (|p|² - R² - r²)² + 4R²(z² - r²).
	big, small := s("Cone", major).mul(s("Cone", major)), s("Tube", 0).mul(s("Tube", 0))
	twice := func(v value) value { return v.add(v) }
	k := twice(twice(big))
	a, b, c := way.dot(way), twice(start.dot(way)), start.dot(start).sub(big).sub(small)
	f := polynomial{
		c.mul(c).add(k.mul(start[2].mul(start[2]).sub(small))),
		twice(b.mul(c).add(k.mul(start[2]).mul(way[2]))),
		b.mul(b).add(twice(a.mul(c))).add(k.mul(way[2]).mul(way[2])),
		twice(a.mul(b)),
		a.mul(a),
	}
	roots, count, found := quarticRoots(l.program, f)

	var cells [2]value
	for k, x := range roots {
		p, t := start.addScaled(x, way), from.add(x.mul(length))
		out := p[0].mul(p[0]).add(p[1].mul(p[1])).do(sqrt).sub(s("Cone", major))
		sine, cosine := s("Cone", sin), s("Cone", cos)
		uv := [2]value{pseudoAngle(p[0], p[1]), pseudoAngle(out.mul(cosine).add(p[2].mul(sine)), p[2].mul(cosine).sub(out.mul(sine)))}
		cell, _ := cellOf(l, l.inRange(t), uv, s)
		cells[k] = found.do(choose, cell, l.number(float64(1-k))).and(l.number(float64(k)).do(less, count)).and(from.do(less, to))
		l.put("T", k, t)
		l.put("Cell", k, cells[k])
	}
	return l.bits(0).do(less, cells[0].add(cells[1]))
}

// torusRange clips a ray to the face's slice and to the ball around the torus, as tracer.round and Roots do.
func torusRange(l lanes, o, d vec, s source) (from, to value) {
	const minor, low, high = 0, 1, 2
	margin := s("Tube", minor).mul(l.number(1e-4))
	inverse := l.number(1).div(d[2].add(l.number(minSlope).withSignOf(d[2])))
	a, b := s("Tube", low).sub(o[2]).mul(inverse), s("Tube", high).sub(o[2]).mul(inverse)
	middle := l.bits(0).sub(o.dot(d))
	nearest, radius := o.addScaled(middle, d), s("Cone", 0).add(s("Tube", minor)).mul(l.number(1+1e-6))
	half := radius.mul(radius).sub(nearest.dot(nearest)).do(maximum, l.bits(0)).do(sqrt)
	from = l.get("Range", 0).sub(margin).do(maximum, a.do(minimum, b)).do(maximum, middle.sub(half))
	to = l.get("Range", 1).add(margin).do(minimum, a.do(maximum, b)).do(minimum, middle.add(half))
	return from, to
}

// A polynomial has its coefficients from the constant up.
type polynomial []value

func (f polynomial) at(x value) value {
	sum := f[len(f)-1]
	for _, c := range slices.Backward(f[:len(f)-1]) {
		sum = sum.mul(x).add(c)
	}
	return sum
}

// quarticRoots looks for a quartic's roots from 0 to 1. There are count at most, and found says that they are the first count of roots.
func quarticRoots(p *program, f polynomial) (roots [2]value, count, found value) {
	times := func(factor float64, v value) value { return p.number(factor).mul(v) }
	b := [5]value{
		f[0], f[0].add(times(0.25, f[1])), f[0].add(times(0.5, f[1])).add(times(1.0/6, f[2])),
		f[0].add(times(0.75, f[1])).add(times(0.5, f[2])).add(times(0.25, f[3])), f[0].add(f[1]).add(f[2]).add(f[3]).add(f[4]),
	}
	// There are no more roots than the Bernstein coefficients have changes of sign.
	var changes [4]value
	count = p.bits(0)
	for i := range changes {
		changes[i] = b[i].mul(b[i+1]).do(lessOrEqual, p.bits(0))
		count = count.add(changes[i].and(p.number(1)))
	}
	// The searches start where their polygon first and last crosses.
	for k, order := range [2][4]int{{3, 2, 1, 0}, {0, 1, 2, 3}} {
		place, left, right := p.number(float64(order[0])), b[order[0]], b[order[0]+1]
		for _, i := range order[1:] {
			place, left, right = changes[i].do(choose, p.number(float64(i)), place), changes[i].do(choose, b[i], left), changes[i].do(choose, b[i+1], right)
		}
		roots[k] = times(0.25, place.add(left.div(left.sub(right))))
	}
	slope := polynomial{f[1], times(2, f[2]), times(3, f[3]), times(4, f[4])}
	halfBend := polynomial{f[2], slope[2], times(6, f[4])}
	for range halleySteps {
		for k, x := range roots {
			y, dy := f.at(x), slope.at(x)
			roots[k] = x.sub(y.mul(dy).div(dy.mul(dy).sub(y.mul(halfBend.at(x)))))
		}
	}
	found = count.do(less, p.number(3))
	for k, x := range roots {
		dy := slope.at(x)
		step := f.at(x).div(dy)
		roots[k] = x.sub(step)
		// The step is short enough as in shape.polish.
		found = found.and(step.abs().do(less, p.number(1e-6))).and(step.mul(step).mul(halfBend.at(x).abs()).do(less, times(1e-14, dy.abs())))
		found = found.and(roots[k].within(p.bits(0), p.number(1)))
	}
	// Both searches may have ended at one root, and two that are close may be one that only touches.
	const apart = 1e-3
	return roots, count, found.and(count.do(less, p.number(2)).do(or, p.number(apart).do(less, roots[1].sub(roots[0]))))
}
