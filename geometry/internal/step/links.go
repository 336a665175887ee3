package step

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentsurface/agentsurface/geometry/r3"
)

// structure is what ties a file's representations together. Maps are keyed by entity number.
type structure struct {
	// product takes a representation to the product definition whose shape it is.
	product map[int]entity
	// shapes takes a product definition to its representations.
	shapes map[int][]entity
	// related holds the representations that describe the same thing in the same place.
	related map[int][]entity
	// children holds what each representation places within it.
	children map[int][]link
	// placed holds the representations and product definitions that something places.
	placed map[int]bool
	// unlinked holds the assembly usages that no relationship places.
	unlinked []entity
	// described holds the representations of the file's products, in order.
	described []entity
	// visit is [reader.step].
	visit func(entity)
}

// link places a representation within another.
type link struct {
	child entity
	// place takes the child's millimetres, multiplied by scale, to the parent's.
	place r3.Transform
	scale float64
	name  string
	// order sorts siblings as the file lists their usages.
	order int
}

func isProductDefinition(e entity) bool {
	return e.is("PRODUCT_DEFINITION", "PRODUCT_DEFINITION_WITH_ASSOCIATED_DOCUMENTS")
}

// productName returns the name of a product definition's product, or nothing.
func productName(definition entity) (name string) {
	_ = attempt(func() {
		product := definition.as("PRODUCT_DEFINITION", 0).ref(2).as("PRODUCT_DEFINITION_FORMATION", 0).ref(2).as("PRODUCT", 0)
		if name = strings.TrimSpace(product.text(1)); name == "" {
			name = strings.TrimSpace(product.text(0))
		}
	})
	return name
}

func (r *reader) structure() *structure {
	s := &structure{product: map[int]entity{}, shapes: map[int][]entity{}, related: map[int][]entity{}, children: map[int][]link{}, placed: map[int]bool{}, visit: r.step}
	var aspects [][2]entity
	for _, e := range r.all(tagShapeDefinition) {
		a := e.as("PROPERTY_DEFINITION_REPRESENTATION", 0)
		var owner, representation entity
		// A fault here only loses a name: bodies that no product claims are still read.
		if attempt(func() { owner, representation = a.ref(0).as("PROPERTY_DEFINITION", 0).ref(2), a.ref(1) }) != nil {
			continue
		}
		if _, known := s.product[representation.id]; isProductDefinition(owner) && a.ref(0).is("PRODUCT_DEFINITION_SHAPE") {
			if s.shapes[owner.id] = append(s.shapes[owner.id], representation); !known {
				s.product[representation.id], s.described = owner, append(s.described, representation)
			}
		} else if owner.is("SHAPE_ASPECT") {
			aspects = append(aspects, [2]entity{owner, representation})
		}
	}
	// Before 1998, AP203 hung a part's further solids on aspects of its shape. Other
	// aspects only point at faces, for tolerances.
	for _, aspect := range aspects {
		_ = attempt(func() {
			product := aspect[0].as("SHAPE_ASPECT", 0).ref(2).as("PROPERTY_DEFINITION", 0).ref(2)
			if len(s.shapes[product.id]) > 0 && aspect[1].is("ADVANCED_BREP_SHAPE_REPRESENTATION", "FACETED_BREP_SHAPE_REPRESENTATION") {
				s.shapes[product.id] = append(s.shapes[product.id], aspect[1])
			}
		})
	}
	usages, order := map[int]entity{}, map[int]int{}
	for i, e := range r.all(tagUsage) {
		order[e.id] = i + 1
	}
	for _, e := range r.all(tagUsageShape) {
		a := e.as("CONTEXT_DEPENDENT_SHAPE_REPRESENTATION", 0)
		if usage := a.ref(1).as("PROPERTY_DEFINITION", 0).ref(2); order[usage.id] > 0 {
			usages[a.ref(0).id] = usage
		}
	}
	var placing []entity
	for _, e := range r.all(tagRelationship) {
		if _, used := usages[e.id]; used || e.is("REPRESENTATION_RELATIONSHIP_WITH_TRANSFORMATION") {
			placing = append(placing, e)
			continue
		}
		r.pass(func() {
			if a := e.as("REPRESENTATION_RELATIONSHIP", 0); !a.omitted(2) && !a.omitted(3) {
				first, second := a.ref(2), a.ref(3)
				s.related[first.id], s.related[second.id] = append(s.related[first.id], second), append(s.related[second.id], first)
			}
		})
	}
	linked := map[int]bool{}
	for _, e := range placing {
		usage := usages[e.id]
		r.link(s, e, usage, order[usage.id])
		linked[usage.id] = true
	}
	for _, children := range s.children {
		slices.SortStableFunc(children, func(a, b link) int { return a.order - b.order })
	}
	for _, e := range r.all(tagUsage) {
		if !linked[e.id] {
			s.unlinked = append(s.unlinked, e)
		}
	}
	return s
}

// family returns a representation and those related to it, short of any other product's.
func (s *structure) family(first entity) []entity {
	members, seen := []entity{first}, map[int]bool{first.id: true}
	owner, owned := s.product[first.id]
	for i := 0; i < len(members); i++ {
		next := s.related[members[i].id]
		if i == 0 && owned {
			next = slices.Concat(next, s.shapes[owner.id])
		}
		for _, e := range next {
			s.visit(e)
			other, claimed := s.product[e.id]
			if seen[e.id] || claimed && owned && other.id != owner.id || e.is("CONSTRUCTIVE_GEOMETRY_REPRESENTATION", "DRAUGHTING_MODEL") {
				continue
			}
			if seen[e.id], members = true, append(members, e); claimed && !owned {
				owner, owned = other, true
			}
		}
	}
	return members
}

// owner returns the product definition whose shape a representation is part of.
func (s *structure) owner(representation entity) (definition entity, ok bool) {
	if definition, ok = s.product[representation.id]; ok {
		return definition, true
	}
	for _, e := range s.family(representation) {
		if definition, ok = s.product[e.id]; ok {
			break
		}
	}
	return definition, ok
}

// link reads a relationship that places one representation in another. usage,
// where there is one, says which is the child; otherwise it is the first.
func (r *reader) link(s *structure, e, usage entity, order int) {
	a := e.as("REPRESENTATION_RELATIONSHIP", 0)
	child, parent := a.ref(2), a.ref(3)
	l := link{place: r3.Identity(), scale: 1, order: order}
	first, firstOwned := s.owner(child)
	second, secondOwned := s.owner(parent)
	swapped := firstOwned && !secondOwned
	if usage.text != nil {
		u := usage.as("PRODUCT_DEFINITION_RELATIONSHIP", 0)
		swapped = first.id != u.ref(4).id && second.id != u.ref(3).id && (first.id == u.ref(3).id || second.id == u.ref(4).id)
		s.placed[u.ref(4).id], l.name = true, productName(u.ref(4))
	}
	if own, ok := e.part("REPRESENTATION_RELATIONSHIP_WITH_TRANSFORMATION", 4); ok {
		l.place, l.scale = r.transformation(own.ref(0), child, parent)
	}
	if swapped {
		child, parent = parent, child
		l.place, l.scale = l.place.Inverse(), 1/l.scale
		l.place.Origin = l.place.Origin.Scale(l.scale)
	}
	l.child, s.placed[child.id] = child, true
	s.children[parent.id] = append(s.children[parent.id], l)
	if _, owned := s.owner(parent); !owned && usage.text != nil && len(s.children[parent.id]) == 1 {
		// The assembly has a shape although nothing says so.
		product := usage.as("PRODUCT_DEFINITION_RELATIONSHIP", 0).ref(3)
		s.product[parent.id], s.shapes[product.id], s.described = product, append(s.shapes[product.id], parent), append(s.described, parent)
	}
}

// transformation returns what takes the first representation's space to the second's.
func (r *reader) transformation(e, first, second entity) (r3.Transform, float64) {
	a, ok := e.part("ITEM_DEFINED_TRANSFORMATION", 0)
	if !ok {
		return r.unitsOf(second).operator(e)
	}
	from, to := a.ref(2), a.ref(3)
	// Some exporters swap the two items. Each belongs to the representation that lists it.
	if r.lists(first, to)+r.lists(second, from) > r.lists(first, from)+r.lists(second, to) {
		from, to = to, from
	}
	return r.between(from, r.unitsOf(first), to, r.unitsOf(second))
}

// between returns what takes one placement to another, or to where an operator says.
func (r *reader) between(from entity, fromUnits *units, to entity, toUnits *units) (r3.Transform, float64) {
	start := fromUnits.placement(from)
	r.noteShift(from, fromUnits, start.Origin)
	back := start.Inverse()
	if to.is("CARTESIAN_TRANSFORMATION_OPERATOR_3D", "CARTESIAN_TRANSFORMATION_OPERATOR") {
		end, scale := toUnits.operator(to)
		r.noteShift(to, toUnits, end.Origin)
		back.Origin = back.Origin.Scale(scale)
		return end.Mul(back), scale
	}
	end := toUnits.placement(to)
	r.noteShift(to, toUnits, end.Origin)
	return end.Mul(back), 1
}

// noteShift records a placement whose distance rests on an assumed unit.
func (r *reader) noteShift(placement entity, u *units, origin r3.Vec) {
	if u.name == "" && origin != (r3.Vec{}) {
		r.unitless = append(r.unitless, fmt.Sprintf("#%d", placement.id))
	}
}

// lists returns 1 if a representation has an item, and otherwise 0.
func (r *reader) lists(representation, item entity) int {
	items := r.items[representation.id]
	if items == nil {
		items = map[int]int{}
		representation.as("REPRESENTATION", 0).list(1).each(func(v args) {
			id, _ := digits(v.raw[min(1, len(v.raw)):])
			items[id] = 1
		})
		r.items[representation.id] = items
	}
	return items[item.id]
}
