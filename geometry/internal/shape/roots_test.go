package shape

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/agentsurface/agentsurface/geometry/r3"
)

// A ray through the equator of a torus has a root just where the search halves its range.
func TestARootWhereTheRangeIsHalvedHidesNoOther(t *testing.T) {
	for _, middle := range []float64{0.25, 0.5, 0.75} {
		for _, off := range []float64{0, 1e-16, -1e-16, 1e-12, -1e-12, 1e-8, -1e-8} {
			for other := 0.03; other < 1; other += 0.1 {
				// (x - a)(x - b)(x² + 1)
				a, b := min(middle+off, other), max(middle+off, other)
				var roots [4]float64
				n := QuarticRoots([5]float64{a * b, -a - b, 1 + a*b, -a - b, 1}, &roots)
				if n != 2 || math.Abs(roots[0]-a) > 1e-12 || math.Abs(roots[1]-b) > 1e-12 {
					t.Errorf("the roots %v and %v are found as %v", a, b, roots[:n])
				}
			}
		}
	}
}

func TestADoubleRootWhereTheRangeIsHalvedHidesNoOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, major := range []float64{3, 3.5, 20} {
		torus, missed := &Torus{Frame: r3.Identity(), Major: major, Minor: 3}, 0
		for range 5000 {
			// The ray touches the inner equator, in the middle of its way through the ball around the torus.
			sin, cos := math.Sincos(TwoPi * random.Float64())
			d, away := r3.V(-sin, cos, 0.05*random.Float64()).Unit(), 30+random.Float64()
			o := r3.V(cos, sin, 0).Scale(major-3).AddScaled(-away, d)
			var roots [4]float64
			if n := torus.Roots(o, d, 0, 100, &roots); n < 2 || roots[0] > away-1 || roots[n-1] < away+1 {
				missed++
			}
		}
		if missed > 0 {
			t.Errorf("with a major radius of %v, %d rays lack their first or last root", major, missed)
		}
	}
}
