package step

import (
	"fmt"
	"slices"

	"github.com/agentsurface/agentsurface/geometry/internal/brep"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// A tessellation beside exact bodies is nearly always a picture of them, and is
// left out. This file makes sure that one which is a body of its own is told of.

// repeat is one product's tessellations, with the exact bodies that they should repeat.
type repeat struct {
	facets []bodyItem
	scale  float64
	exact  []*brep.Body
}

const (
	// facetSlack is how far a tessellation may reach beyond its body, as a share of the body's size.
	facetSlack = 0.02
	// leastFacetShare is the least size of a tessellated solid beside its body's
	// box, which may be loose round splines.
	leastFacetShare = 0.5
)

// checkRepeats warns of the tessellations that lie where no exact body does. The model must be built.
func (r *reader) checkRepeats() {
	var own []string
	for _, product := range r.repeats {
		boxes := []r3.Box{r3.EmptyBox()}
		for _, b := range product.exact {
			boxes = append(boxes, b.Box)
			boxes[0] = boxes[0].Union(b.Box)
		}
		lists := map[int][]r3.Vec{}
		for _, item := range product.facets {
			box, solid := r.facetBox(item, product.scale, lists)
			if !box.IsEmpty() && !slices.ContainsFunc(boxes, func(exact r3.Box) bool {
				room := exact.Grow(facetSlack * exact.Diagonal())
				return room.Contains(box.Min) && room.Contains(box.Max) && (!solid || box.Diagonal() > leastFacetShare*exact.Diagonal())
			}) {
				own = append(own, fmt.Sprintf("#%d", item.item.id))
			}
		}
	}
	r.model.Warn("%d tessellated body(ies) match no exact body of their product, and were left out; export them as B-rep or as parts of their own (%s)", own)
}

// facetBox returns the box of as much of a tessellation as can be read, and whether it is a solid.
func (r *reader) facetBox(item bodyItem, scale float64, lists map[int][]r3.Vec) (box r3.Box, solid bool) {
	u := *item.units
	u.length *= scale
	b := &builder{reader: r, units: &u, body: &brep.Body{}, faces: map[int]bool{}, lists: lists}
	_ = attempt(func() { item.fill(b) })
	box = r3.EmptyBox()
	for _, f := range b.body.Faces {
		for _, t := range f.Triangles {
			box = box.Add(t[0]).Add(t[1]).Add(t[2])
		}
	}
	return box, b.body.Solid
}
