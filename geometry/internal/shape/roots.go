package shape

import (
	"math"
	"slices"

	"github.com/agentsurface/agentsurface/geometry/r3"
)

// ParallelSlope is the slope below which a ray runs along a plane or a ruling, and does not cross it.
const ParallelSlope = 1e-12

// Roots implements [Analytic].
func (s *Plane) Roots(o, d r3.Vec, _, _ float64, out *[4]float64) int {
	slope := d.Dot(s.Frame.Z)
	if math.Abs(slope) < ParallelSlope {
		return 0
	}
	out[0] = s.Frame.Origin.Sub(o).Dot(s.Frame.Z) / slope
	return 1
}

// Roots implements [Analytic].
func (s *Cylinder) Roots(o, d r3.Vec, _, _ float64, out *[4]float64) int {
	f := &s.Frame
	o = o.Sub(f.Origin)
	ox, oy, dx, dy := o.Dot(f.X), o.Dot(f.Y), d.Dot(f.X), d.Dot(f.Y)
	a, miss := dx*dx+dy*dy, ox*dy-oy*dx
	disc := a*s.Radius*s.Radius - miss*miss
	if disc <= 0 || a < ParallelSlope*ParallelSlope {
		return 0
	}
	b, root, scale := ox*dx+oy*dy, math.Sqrt(disc), 1/a
	out[0], out[1] = (-b-root)*scale, (root-b)*scale
	return 2
}

// Roots implements [Analytic].
func (s *Sphere) Roots(o, d r3.Vec, _, _ float64, out *[4]float64) int {
	o = o.Sub(s.Frame.Origin)
	mid := -o.Dot(d)
	disc := s.Radius*s.Radius - o.AddScaled(mid, d).Norm2()
	if disc <= 0 {
		return 0
	}
	root := math.Sqrt(disc)
	out[0], out[1] = mid-root, mid+root
	return 2
}

// Roots implements [Analytic].
func (s *Cone) Roots(o, d r3.Vec, _, _ float64, out *[4]float64) int {
	o, d = s.Frame.LocalPoint(o), s.Frame.LocalDir(d)
	// The cone is cos²·(x² + y²) = w², where w = Radius·cos + z·sin is not negative.
	w, dw := s.Radius*s.Cos+o.Z*s.Sin, d.Z*s.Sin
	x, y, dx, dy := o.X*s.Cos, o.Y*s.Cos, d.X*s.Cos, d.Y*s.Cos
	a, b, c := dx*dx+dy*dy-dw*dw, x*dx+y*dy-w*dw, x*x+y*y-w*w
	// b² - ac by Lagrange's identity, which keeps its digits near the apex.
	mx, my, mz := x*dw-w*dx, y*dw-w*dy, x*dy-y*dx
	disc := mx*mx + my*my - mz*mz
	if disc < -1e-22 {
		return 0
	}
	q := -b - math.Copysign(math.Sqrt(max(disc, 0)), b)
	first, second := q/a, c/q
	if first > second {
		first, second = second, first
	}
	n := 0
	for _, t := range [2]float64{first, second} {
		if w+t*dw >= -1e-10 && math.Abs(t) < math.MaxFloat64 {
			out[n] = t
			n++
		}
	}
	return n
}

// Roots implements [Analytic].
func (s *Torus) Roots(o, d r3.Vec, t0, t1 float64, out *[4]float64) int {
	o, d = s.Frame.LocalPoint(o), s.Frame.LocalDir(d)
	mid, outer := -o.Dot(d), (math.Abs(s.Major)+s.Minor)*(1+1e-6)
	disc := outer*outer - o.AddScaled(mid, d).Norm2()
	if disc <= 0 {
		return 0
	}
	root := math.Sqrt(disc)
	t0, t1 = max(t0, mid-root), min(t1, mid+root)
	if t0 >= t1 {
		return 0
	}
	// The quartic (|p|² - R² - r²)² + 4R²(z² - r²), on the ray from t0 to t1.
	p, e := o.AddScaled(t0, d), d.Scale(t1-t0)
	rr, k := s.Minor*s.Minor, 4*s.Major*s.Major
	a, b, c := e.Norm2(), 2*p.Dot(e), p.Norm2()-s.Major*s.Major-rr
	var unit [4]float64
	found := QuarticRoots([5]float64{c*c + k*(p.Z*p.Z-rr), 2*b*c + 2*k*p.Z*e.Z, b*b + 2*a*c + k*e.Z*e.Z, 2 * a * b, a * a}, &unit)
	n := 0
	for _, x := range unit[:found] {
		if s.Major < s.Minor {
			// The quartic has both branches. |p|² - R² - r² = 2R·(rho - R) has this sign on ours.
			q := p.AddScaled(x, e)
			if (q.Norm2()+s.Major*s.Major-rr)*s.Major < -1e-12*rr*s.Minor {
				continue
			}
		}
		out[n] = t0 + x*(t1-t0)
		n++
	}
	if s.Major < s.Minor {
		// The branches cross at the poles, so a root there is a double one, which changes no sign.
		height := math.Sqrt(rr - s.Major*s.Major)
		for _, z := range [2]float64{-height, height} {
			to := r3.Vec{Z: z}.Sub(o)
			if t := to.Dot(d); n < len(out) && to.Reject(d).Norm() < poleTolerance*s.Minor &&
				!slices.ContainsFunc(out[:n], func(x float64) bool { return math.Abs(x-t) < 10*poleTolerance*s.Minor }) {
				out[n] = t
				n++
			}
		}
		slices.Sort(out[:n])
	}
	return n
}

// QuarticRoots finds where the polynomial with coefficients c, lowest first,
// changes sign between 0 and 1. It gives the places in rising order, and their count.
func QuarticRoots(c [5]float64, out *[4]float64) int {
	b := [5]float64{c[0], c[0] + c[1]/4, c[0] + c[1]/2 + c[2]/6, c[0] + 0.75*c[1] + c[2]/2 + c[3]/4, c[0] + c[1] + c[2] + c[3] + c[4]}
	return isolate(&c, &b, 0, 1, out, 0)
}

// isolate halves the interval until its Bernstein coefficients b change sign at
// most once, which leaves at most one root.
func isolate(c, b *[5]float64, lo, hi float64, out *[4]float64, n int) int {
	changes, at := 0, 0
	for i := range 4 {
		if (b[i] < 0) != (b[i+1] < 0) {
			changes, at = changes+1, i
		}
	}
	if changes == 0 || n == len(out) {
		return n
	}
	if changes == 1 || hi-lo < 1e-9 {
		if changes%2 == 1 {
			// The search starts where the coefficients' polygon crosses. The chord would lead it to an end that only touches.
			out[n] = polish(c, lo, hi, b[0], lo+(hi-lo)*(float64(at)+b[at]/(b[at]-b[at+1]))/4)
			n++
		}
		return n
	}
	var left, right [5]float64
	right = *b
	for k := range 5 {
		left[k] = right[0]
		for i := range 4 - k {
			right[i] = (right[i] + right[i+1]) / 2
		}
	}
	n = isolate(c, &left, lo, (lo+hi)/2, out, n)
	return isolate(c, &right, (lo+hi)/2, hi, out, n)
}

// polish finds the one root between lo and hi by Newton's method from x, halving
// the bracket instead wherever a step leaves it or fails to shrink.
func polish(c *[5]float64, lo, hi, atLo, x float64) float64 {
	stride := hi - lo
	for range 80 {
		f := (((c[4]*x+c[3])*x+c[2])*x+c[1])*x + c[0]
		slope, halfBend := ((4*c[4]*x+3*c[3])*x+2*c[2])*x+c[1], (6*c[4]*x+3*c[3])*x+c[2]
		next := x - f/slope
		step := math.Abs(next - x)
		// A short step leaves an error of its square, times halfBend over slope.
		if step < 1e-9 || step < 1e-6 && step*step*math.Abs(halfBend) < 1e-14*math.Abs(slope) {
			if (slope > 0) == (atLo < 0) {
				return next
			}
			// A root that crosses the other way is the next one, at an end of the bracket or just past it. The sign of f is noise there.
			x = (lo + hi) / 2
			continue
		}
		if (f < 0) == (atLo < 0) {
			lo = x
		} else {
			hi = x
		}
		if !(next >= lo && next <= hi && step < 0.7*stride) {
			next = (lo + hi) / 2
		}
		x, stride = next, math.Abs(next-x)
	}
	return x
}

// atanSteps holds atan(i/32).
var atanSteps = func() (table [33]float64) {
	for i := range table {
		table[i] = math.Atan(float64(i) / 32)
	}
	return table
}()

// atan2 is math.Atan2 for finite arguments, to about one unit in the last place,
// at a third of the cost. Every hit on a round face needs one.
func atan2(y, x float64) float64 {
	lo, hi := math.Abs(y), math.Abs(x)
	steep := lo > hi
	if steep {
		lo, hi = hi, lo
	}
	ratio := lo / hi
	if !(ratio <= 1) {
		return 0
	}
	i := int(ratio*32 + 0.5)
	step := float64(i) / 32
	r := (ratio - step) / (1 + ratio*step)
	rr := r * r
	angle := atanSteps[i] + (r + r*rr*(-1.0/3+rr*(1.0/5-rr*(1.0/7))))
	if steep {
		angle = math.Pi/2 - angle
	}
	if x < 0 {
		angle = math.Pi - angle
	}
	return math.Copysign(angle, y)
}
