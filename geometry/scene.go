package geometry

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/agentsurface/agentsurface/geometry/internal/brep"
	"github.com/agentsurface/agentsurface/geometry/internal/par"
	"github.com/agentsurface/agentsurface/geometry/internal/query"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// Item is a part in a scene.
type Item struct {
	// Part may be narrowed to a component, which then starts from its place in the file.
	Part *Part
	// Pose takes the part's coordinates to the scene's. The zero value is the identity.
	Pose r3.Transform
}

// instances returns the placed bodies that the item stands for.
func (it *Item) instances() []brep.Instance { return it.Part.model.Instances }

// Scene is parts that hide one another. It shares everything with its parts but a
// tree of their placed bodies, so make a new one whenever something moves. It never
// changes, and is safe for concurrent use. Its answers give the index of an item, and
// a face's number in that item's own part.
type Scene struct {
	items []Item
	// index is, for a single item, its part's own. Queries are then moved by any pose.
	index *query.Scene
	pose  *r3.Transform
	// shifts takes, for each item, a face's number in index to that in its part.
	shifts []int
}

var noShift = []int{0}

// alone returns the scene of just this part.
func (p *Part) alone() *Scene { return &Scene{index: p.scene, shifts: noShift} }

// NewScene returns the scene of some items, which may be none. The time that it takes
// grows with the number of their placed bodies, and not with their faces.
func NewScene(items ...Item) (*Scene, error) {
	s, bodies := &Scene{items: slices.Clone(items)}, 0
	for i := range s.items {
		it := &s.items[i]
		it.Pose = cmp.Or(it.Pose, r3.Identity())
		switch {
		case it.Part == nil:
			return nil, &ArgumentError{"scene", fmt.Sprintf("item %d has no part", i)}
		case !usable(it.Pose.Origin):
			return nil, &ArgumentError{"pose", fmt.Sprintf("item %d: %v", i, pointError("position", it.Pose.Origin))}
		case !orthonormal(&it.Pose):
			return nil, &ArgumentError{"pose", fmt.Sprintf("the axes of item %d are not orthonormal; make its pose with r3.Pose or r3.Frame", i)}
		}
		bodies += len(it.instances())
	}
	switch {
	case len(items) == 1 && bodies == len(items[0].Part.model.Instances):
		s.index, s.shifts = items[0].Part.scene, noShift
		if s.items[0].Pose != r3.Identity() {
			s.pose = &s.items[0].Pose
		}
	case bodies > maxSceneBodies:
		return nil, &ArgumentError{"scene", fmt.Sprintf("the scene places %d bodies, which is more than %d; leave out the items that are out of reach", bodies, maxSceneBodies)}
	default:
		s.index, s.shifts = s.compose()
	}
	return s, nil
}

// maxSceneBodies keeps the building of a scene's tree, which nothing can stop, near a tenth of a second.
const maxSceneBodies = 100_000

func (s *Scene) compose() (index *query.Scene, shifts []int) {
	items := make([]query.Item, len(s.items))
	for i := range s.items {
		it := &s.items[i]
		items[i] = query.Item{Scene: it.Part.scene, Instances: it.instances(), Pose: it.Pose}
	}
	return query.Compose(items)
}

// Warnings has the warnings of each part, once, after the index of the first item that places it.
func (s *Scene) Warnings() (warnings []string) {
	told := map[*Part]bool{}
	for i, it := range s.items {
		if len(it.Part.Warnings()) == 0 || told[it.Part.Whole()] {
			continue
		}
		told[it.Part.Whole()] = true
		for _, warning := range it.Part.Warnings() {
			warnings = append(warnings, fmt.Sprintf("item %d: %s", i, warning))
		}
	}
	return warnings
}

// Faceted returns the indices of the items with bodies of flat facets, which may stand for curved surfaces.
func (s *Scene) Faceted() (items []int) {
	for i := range s.items {
		if slices.ContainsFunc(s.items[i].instances(), func(in brep.Instance) bool { return in.Body.Faceted }) {
			items = append(items, i)
		}
	}
	return items
}

// deliver gives found some hits of the index as those of the scene, numbered from first.
func (s *Scene) deliver(first int, hits []query.Hit, found func(i, item int, hit Hit)) {
	for i := range hits {
		switch hit := &hits[i]; {
		case hit.Item < 0:
			found(first+i, -1, miss)
		case s.pose == nil:
			found(first+i, hit.Item, Hit{hit.Distance, hit.Face + s.shifts[hit.Item], hit.Normal})
		default:
			found(first+i, 0, Hit{hit.Distance, hit.Face, s.pose.Dir(hit.Normal)})
		}
	}
}

// Cast is like [Part.Cast]. found is also told the item that was hit, or -1.
func (s *Scene) Cast(ctx context.Context, n int, maxDistance float64, ray func(i int) Ray, found func(i, item int, hit Hit)) error {
	return s.cast(ctx, n, maxDistance, func(first int, rays []query.Ray) {
		for i := range rays {
			r := ray(first + i)
			rays[i].O, rays[i].D = r.Origin, r.Direction
		}
	}, func(first int, hits []query.Hit) { s.deliver(first, hits, found) })
}

// cast has read set the origins and directions of each run of rays, and gives found their hits. first is the index of the run.
func (s *Scene) cast(ctx context.Context, n int, maxDistance float64, read func(first int, rays []query.Ray), found func(first int, hits []query.Hit)) error {
	if !(maxDistance >= 0) {
		return &ArgumentError{"max_distance", fmt.Sprintf("the greatest distance is %v; give one that is not negative", maxDistance)}
	}
	// Fewer rays than this do not repay waking a core. Each core gets two runs, so that one which starts late is not waited for.
	const minGrain = 256
	grain := min((n/(2*par.Cores()*minGrain)+1)*minGrain, query.MaxBatch, s.maxGrain())
	bad, err := s.batch(ctx, n, grain, func(c *query.Cursor, from, to int) int {
		rays := c.Rays()[:to-from]
		read(from, rays)
		rays = s.prepare(rays, maxDistance)
		if hits := c.FirstHits(rays); !c.Stopped() {
			found(from, hits)
		}
		return from + len(rays)
	})
	if bad >= 0 {
		rays := make([]query.Ray, 1)
		read(bad, rays)
		r := Ray{rays[0].O, rays[0].D}
		return &ArgumentError{"rays", fmt.Sprintf("ray %d: %v", bad, r.fault())}
	}
	return err
}

// maxGrain is the most queries between two looks at the context. They take under a tenth of a
// second even where all the bodies lie in one place, so that each query meets every one.
func (s *Scene) maxGrain() int {
	const meetings = 400_000
	return 1 + meetings/max(len(s.index.Model.Instances), 1)
}

// prepare makes rays those of the index, and returns as many as come before one that cannot be cast.
func (s *Scene) prepare(rays []query.Ray, limit float64) []query.Ray {
	for i := range rays {
		o, d := rays[i].O, rays[i].D
		if n := d.Norm2(); n > minNorm2 && n < maxNorm2 && usable(o) {
			d = d.Scale(1 / math.Sqrt(n))
		} else if unit, ok := (&Ray{o, d}).unit(); ok {
			d = unit
		} else {
			return rays[:i]
		}
		if s.pose != nil {
			o, d = s.pose.LocalPoint(o), s.pose.LocalDir(d)
		}
		out := &rays[i]
		out.O, out.D, out.Limit = o, d, limit
	}
	return rays
}

// pointGrain is about a hundred microseconds of nearest points, which repays waking a core.
const pointGrain = 128

// Closest is like [Part.Closest]. found is also told the nearest item. A point is inside if it is in
// any item. In an empty scene the distance is infinite, and the item and the face are -1.
func (s *Scene) Closest(ctx context.Context, n int, point func(i int) r3.Vec, found func(i, item int, near Near, side Side)) error {
	bad, err := s.batch(ctx, n, min(pointGrain, s.maxGrain()), func(c *query.Cursor, from, to int) int {
		for i := from; i < to; i++ {
			p := point(i)
			if !usable(p) {
				return i
			}
			item, near, side := s.closest(c, p)
			found(i, item, near, side)
		}
		return to
	})
	if bad >= 0 {
		return &ArgumentError{"points", fmt.Sprintf("point %d: %v", bad, pointError("point", point(bad)))}
	}
	return err
}

func (s *Scene) closest(c *query.Cursor, p r3.Vec) (item int, near Near, side Side) {
	if s.pose != nil {
		p = s.pose.LocalPoint(p)
	}
	nearest := c.Nearest(p, 1)
	if len(nearest) == 0 {
		return -1, Near{Distance: math.Inf(1), Face: -1}, Outside
	}
	x := nearest[0]
	if s.pose != nil {
		x.Point, x.Normal = s.pose.Point(x.Point), s.pose.Dir(x.Normal)
	}
	return x.Item, Near{x.Distance, x.Face + s.shifts[x.Item], x.Point, x.Normal}, sides[c.Side(p, x.Distance)]
}

// batch runs n queries on every core, a grain at a time. run returns the index at which it
// stopped, and batch that of the first query that was refused, or -1.
func (s *Scene) batch(ctx context.Context, n, grain int, run func(c *query.Cursor, from, to int) int) (bad int, err error) {
	var first atomic.Int64
	first.Store(math.MaxInt64)
	index := s.index
	err = par.Ranges(ctx, n, grain, func(from, to int) {
		c := index.Cursor()
		defer c.Release()
		c.StopWith(ctx)
		if i := int64(run(c, from, to)); i < int64(to) {
			for seen := first.Load(); i < seen && !first.CompareAndSwap(seen, i); {
				seen = first.Load()
			}
		}
	})
	if i := first.Load(); i < int64(n) {
		return int(i), err
	}
	return -1, err
}
