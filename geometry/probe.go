package geometry

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/agentsurface/agentsurface/geometry/internal/query"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// Ray starts at Origin and runs along Direction, which may have any length but zero.
type Ray struct{ Origin, Direction r3.Vec }

// Hit is a place where a ray crosses a face.
type Hit struct {
	// Distance is in millimetres from the ray's origin. Like Face, it is -1 for a miss.
	Distance float64
	Face     int
	// Normal is the face's outward unit normal there.
	Normal r3.Vec
}

// Near is the point of one face that is nearest to a given point.
type Near struct {
	Distance float64
	Face     int
	// Normal is the face's outward unit normal at Point.
	Point, Normal r3.Vec
}

// Side says where a point is, relative to the part's solids.
type Side string

// On means within about a ten-billionth of the part's size from a face.
const (
	Outside Side = "outside"
	Inside  Side = "inside"
	On      Side = "on"
)

var sides = [...]Side{query.Outside: Outside, query.Inside: Inside, query.On: On}

// farthest bounds a query's coordinates, in millimetres. From there a float64
// still resolves a micrometre.
const farthest = 1e12

func usable(p r3.Vec) bool { return p.Norm2() <= farthest*farthest }

func pointError(name string, p r3.Vec) error {
	return &ArgumentError{name, fmt.Sprintf("the %s %v is not three finite numbers within %g mm of the origin", name, p.Array(), farthest)}
}

// A direction whose squared length lies between these can be scaled without overflow.
const minNorm2, maxNorm2 = 1e-200, 1e200

// unit returns the ray's direction at length 1, and whether the ray can be cast.
func (r *Ray) unit() (r3.Vec, bool) {
	d := r.Direction
	n := d.Norm2()
	if !(n > minNorm2 && n < maxNorm2) {
		largest := max(math.Abs(d.X), math.Abs(d.Y), math.Abs(d.Z))
		d = r3.V(d.X/largest, d.Y/largest, d.Z/largest)
		n = d.Norm2()
	}
	return d.Scale(1 / math.Sqrt(n)), n > 0 && usable(r.Origin)
}

// At returns the point at a distance, in millimetres, along the ray.
func (r *Ray) At(distance float64) r3.Vec {
	d, _ := r.unit()
	return r.Origin.AddScaled(distance, d)
}

func (r *Ray) fault() error {
	if !usable(r.Origin) {
		return pointError("point", r.Origin)
	}
	return &ArgumentError{"direction", fmt.Sprintf("the direction %v points nowhere; give three finite numbers that are not all 0, such as [0, 0, -1]", r.Direction.Array())}
}

// Hits appends to dst every hit of a ray, entries and exits alike, nearest first.
// A ray through an edge or a vertex of a solid crosses once; where two solids
// touch it hits both. It allocates only if dst must grow.
func (p *Part) Hits(dst []Hit, ray Ray) ([]Hit, error) {
	dst, _, err := p.LeadingHits(dst, ray, math.MaxInt)
	return dst, err
}

// LeadingHits is [Part.Hits] for the nearest count hits, or for one if count is less. It counts
// the rest in more, and takes no memory for them.
func (p *Part) LeadingHits(dst []Hit, ray Ray, count int) (hits []Hit, more int, err error) {
	d, ok := ray.unit()
	if !ok {
		return dst, 0, ray.fault()
	}
	c := p.scene.Cursor()
	found, more := c.Leading(ray.Origin, d, max(count, 1))
	dst = slices.Grow(dst, len(found))[:len(dst)+len(found)]
	for i, added := 0, dst[len(dst)-len(found):]; i < len(added); i++ {
		added[i].Distance, added[i].Face, added[i].Normal = found[i].Distance, found[i].Face, found[i].Normal
	}
	c.Release()
	return dst, more, nil
}

// FirstHit returns the nearest hit of a ray, or a miss. It allocates nothing.
func (p *Part) FirstHit(ray Ray) (Hit, error) {
	d, ok := ray.unit()
	if !ok {
		return miss, ray.fault()
	}
	c := p.scene.Cursor()
	hit, ok := c.First(ray.Origin, d, math.Inf(1))
	c.Release()
	if !ok {
		return miss, nil
	}
	return Hit{hit.Distance, hit.Face, hit.Normal}, nil
}

var miss = Hit{Distance: -1, Face: -1}

// Cast finds the first hit of n rays, on every core. It calls ray for each index
// and then found with the result, from several goroutines at once. A hit beyond
// maxDistance, which may be infinite, is a miss. Nothing is allocated for a ray.
func (p *Part) Cast(ctx context.Context, n int, maxDistance float64, ray func(i int) Ray, found func(i int, hit Hit)) error {
	return p.alone().Cast(ctx, n, maxDistance, ray, func(i, _ int, hit Hit) { found(i, hit) })
}

// Nearest appends to dst the count faces nearest to a point, nearest first, and
// says which side the point is on. It allocates only if dst must grow.
func (p *Part) Nearest(dst []Near, point r3.Vec, count int) ([]Near, Side, error) {
	if !usable(point) {
		return dst, Outside, pointError("point", point)
	}
	c := p.scene.Cursor()
	nearest, side := c.Nearest(point, max(count, 1)), Outside
	for _, near := range nearest[:min(max(count, 0), len(nearest))] {
		dst = append(dst, Near{near.Distance, near.Face, near.Point, near.Normal})
	}
	if len(nearest) > 0 {
		side = sides[c.Side(point, nearest[0].Distance)]
	}
	c.Release()
	return dst, side, nil
}

// Closest is like [Part.Cast], for the nearest face to each of n points.
func (p *Part) Closest(ctx context.Context, n int, point func(i int) r3.Vec, found func(i int, near Near, side Side)) error {
	return p.alone().Closest(ctx, n, point, func(i, _ int, near Near, side Side) { found(i, near, side) })
}
