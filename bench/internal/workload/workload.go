// Package workload makes the seeded rays and points that every kernel benchmark
// uses. They are those of the C++ peers' bench_common.h, so answers can be compared.
package workload

import (
	"math"

	"github.com/agentsurface/agentsurface/geometry"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// Headline names the public parts on which the kernel is compared with its peers.
var Headline = []string{"nist-ctc-01", "nist-ctc-02", "caxif-as1-oc", "so101-moving-jaw", "inventor-cylinder-block", "koch-arm-assembly"}

// splitmix is Steele, Lea and Flood's generator.
type splitmix uint64

func (s *splitmix) next() float64 {
	*s += 0x9E3779B97F4A7C15
	z := uint64(*s)
	z = (z ^ z>>30) * 0xBF58476D1CE4E5B9
	z = (z ^ z>>27) * 0x94D049BB133111EB
	return float64((z^z>>31)>>11) / (1 << 53)
}

func (s *splitmix) within(box r3.Box) r3.Vec {
	size := box.Size()
	return box.Min.Add(r3.V(size.X*s.next(), size.Y*s.next(), size.Z*s.next()))
}

// Rays returns n rays, each from a sphere around the box towards a point within it.
func Rays(box r3.Box, n int) []geometry.Ray {
	rays, random := make([]geometry.Ray, n), splitmix(1)
	for i := range rays {
		height := 2*random.next() - 1
		sin, cos := math.Sincos(2 * math.Pi * random.next())
		radius := math.Sqrt(1 - height*height)
		origin := box.Center().AddScaled(box.Diagonal(), r3.V(radius*cos, radius*sin, height))
		rays[i] = geometry.Ray{Origin: origin, Direction: random.within(box).Sub(origin).Unit()}
	}
	return rays
}

// Points returns n points within the box grown by half.
func Points(box r3.Box, n int) []r3.Vec {
	points, random := make([]r3.Vec, n), splitmix(2)
	for i := range points {
		points[i] = box.Center().Lerp(random.within(box), 1.5)
	}
	return points
}
