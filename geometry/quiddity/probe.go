package quiddity

import (
	"context"
	"slices"
	"sync"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/geometry"
	"github.com/agentsurface/agentsurface/geometry/r3"
	"github.com/agentsurface/agentsurface/surface"
)

type probeParams struct {
	onPart
	Point     point  `json:"point" example:"[0, 0, 50]" jsonschema:"where to start, in mm"`
	Direction *point `json:"direction" example:"[0, 0, -1]" jsonschema:"of the ray, at any length; leave it out to get the nearest faces"`
	Limit     int    `json:"limit" default:"8" minimum:"1" maximum:"100000" jsonschema:"the most hits to give; of nearest faces it gives at most 4"`
}

// inlineHits is the most hits that a probe lists on its connection's goroutine, outside the memory budget.
const inlineHits = 1000

// A probe that has left its connection's goroutine is still cheap, unless it lists very many hits, or is the part's first for a nearest point.
func (in probeParams) cost(part partSize) agent.Cost {
	if hits := int64(min(in.Limit, 2*part.faces)); in.Direction != nil && hits > inlineHits {
		const bytesPerHit, replyPerHit = 600, 150
		return agent.Cost{CPU: true, Memory: bytesPerHit * hits, Reply: replyPerHit * hits}
	}
	if in.Direction != nil || part.entry != nil && part.entry.warm.Load() {
		return agent.Cost{}
	}
	return agent.Cost{CPU: true, Memory: part.bytes / 8}
}

type faceAt struct {
	Face      int     `json:"face"`
	Point     point   `json:"point"`
	Normal    point   `json:"normal" jsonschema:"outward, at that point"`
	Distance  float64 `json:"distance"`
	Component *int    `json:"component,omitempty" jsonschema:"in an assembly, the one that has the face"`
}

// set assigns the numbers one by one, which is much faster than building the arrays and copying them. Adding 0 is as in [wire].
func (f *faceAt) set(part *geometry.Part, face int, at, normal r3.Vec, distance float64) {
	f.Point[0], f.Point[1], f.Point[2] = at.X+0, at.Y+0, at.Z+0
	f.Normal[0], f.Normal[1], f.Normal[2] = normal.X+0, normal.Y+0, normal.Z+0
	f.Face, f.Distance, f.Component = face, distance, componentOf(part, face)
}

// probeAnswer has the first three fields for a ray, and the next three without one.
type probeAnswer struct {
	Hits     []faceAt `json:"hits,omitzero" jsonschema:"entries and exits alike, nearest first"`
	More     int      `json:"more,omitzero" jsonschema:"how many hits the limit left out"`
	Searched float64  `json:"searched,omitzero" jsonschema:"a distance along the ray that is beyond the whole part"`
	Nearest  []faceAt `json:"nearest,omitzero" jsonschema:"the nearest faces, each with its closest point"`
	Point    *point   `json:"point,omitempty"`
	Side     string   `json:"side,omitempty" enum:"inside,outside,on" jsonschema:"where the point is, relative to the solids"`
	Units    string   `json:"units"`
	warned

	few   [nearestFaces]faceAt // holds a short list
	point point
}

// spareProbeAnswers saves a probe its allocations, which would cost as much as its geometry.
var spareProbeAnswers = sync.Pool{New: func() any { return new(probeAnswer) }}

// Recycle implements agent.Recycler.
func (a *probeAnswer) Recycle() {
	*a = probeAnswer{}
	spareProbeAnswers.Put(a)
}

func (h *Host) defineProbe() {
	tool(h, "probe", "Probe a part",
		"With a direction, casts a ray and gives each place where it enters or leaves the exact surface, which also measures walls and depths. "+
			"Without one, gives the faces nearest to the point, and whether the point is inside the part.",
		probe, surface.Quick())
}

const (
	nearestFaces = 4
	// minSearched is what older clients expect `searched` to be.
	minSearched = 10000
)

func probe(ctx context.Context, e *entry, in probeParams) (*probeAnswer, error) {
	if in.Direction == nil && !e.warm.Load() && agent.Inline(ctx) {
		return nil, agent.ErrHandOff
	}
	a := spareProbeAnswers.Get().(*probeAnswer)
	a.Units, a.Warnings = "mm", e.Warnings()
	if in.Direction == nil {
		return a, a.findNearest(e, in.Point, in.Limit)
	}
	limit := in.Limit
	if limit > inlineHits && agent.Inline(ctx) {
		limit = inlineHits
	}
	err := a.cast(e, geometry.Ray{Origin: r3.FromArray(in.Point), Direction: r3.FromArray(*in.Direction)}, limit)
	if a.More > 0 && limit < in.Limit {
		return nil, agent.ErrHandOff
	}
	return a, err
}

func (a *probeAnswer) findNearest(e *entry, from point, limit int) error {
	var buffer [nearestFaces]geometry.Near
	nearest, side, err := e.Nearest(buffer[:0], r3.FromArray(from), min(limit, nearestFaces))
	if err != nil {
		return err
	}
	e.warmed()
	a.point = from
	a.Nearest, a.Point, a.Side = a.few[:len(nearest)], &a.point, string(side)
	for i, near := range nearest {
		a.Nearest[i].set(e.Part, near.Face, near.Point, near.Normal, near.Distance)
	}
	return nil
}

func (a *probeAnswer) cast(e *entry, ray geometry.Ray, limit int) error {
	var buffer [8]geometry.Hit
	hits, more, err := e.LeadingHits(buffer[:0], ray, limit)
	if err != nil {
		return err
	}
	a.Hits, a.More = slices.Grow(a.few[:0], len(hits))[:len(hits)], more
	a.Searched = max(minSearched, ray.Origin.Dist(e.centre)+e.radius)
	along := (&geometry.Ray{Direction: ray.Direction}).At(1)
	for i := range a.Hits {
		hit := &hits[i]
		a.Hits[i].set(e.Part, hit.Face, ray.Origin.AddScaled(hit.Distance, along), hit.Normal, hit.Distance)
	}
	return nil
}

func (e *entry) warmed() {
	if !e.warm.Load() {
		e.warm.Store(true)
	}
}

// Prose implements agent.Proser.
func (a *probeAnswer) Prose() string {
	const maxLines = 20
	t, list := make(text, 0, 512), a.Hits
	switch {
	case a.Point != nil:
		list = a.Nearest
		t.add(*a.Point, " is ", a.Side, " the part. Nearest faces:")
	case len(list) == 0:
		t.add("The ray misses the part.")
	default:
		t.add(counted(len(list)+a.More, "hit"), ":")
	}
	for _, at := range list[:min(len(list), maxLines)] {
		t.add("\n", at.Distance, " mm: face ", at.Face, " at ", at.Point, ", normal ", at.Normal)
		if at.Component != nil {
			t.add(", component ", *at.Component)
		}
	}
	if len(list) > maxLines {
		t.add("\nand ", len(list)-maxLines, " more in the structured answer")
	}
	if a.More > 0 {
		t.add("\nand ", a.More, " more past the limit; raise limit to get them")
	}
	return t.end(a.warned)
}
