// Package features says what a part is made of: its holes, pockets, steps and
// edge treatments, and which faces are plain stock.
//
// It works on a graph of whole faces, in which faces that an exporter split are
// one node and every edge is convex, concave or smooth. Each body is read once, in
// its own coordinates, and its records are then placed for every instance. Nothing
// depends on pose, unit or face order, apart from ids and from the sense of an axis
// that has two equal ends.
//
// A family is one file, which calls register from its init function.
package features

import "github.com/agentsurface/agentsurface/geometry/r3"

// Recognition is what was found in a model. It does not change once made.
type Recognition struct {
	// Records are grouped by family, and within one ordered by their faces.
	Records []Record
	// Owners has, for each face, the index of the first record that lists it, or
	// else Body or Unexplained.
	Owners []int32
	// Warnings say why the records may be incomplete.
	Warnings []string
}

// The owners that are no record.
const (
	// Body marks a face that is shown to lie on the stock's hull or outer profile.
	Body = -1
	// Unexplained marks a face of which nothing is known.
	Unexplained = -2
)

// Record is one feature, in the file's coordinates.
type Record struct {
	// ID is the family and a count from 0, as "holes/3".
	ID, Family, Type string
	// Faces are all that the feature left, in rising order.
	Faces []int
	// Class is the MFCAD machining class, or empty if none fits.
	Class string
	// Proved says that the feature has all the faces that define it, and that rays
	// found empty the space that it claims.
	Proved bool
	// Label describes it without its place, as "Ø6.6 through".
	Label string
	// Parameters are the family's documented keys, ready to encode.
	Parameters map[string]any

	// Sizes and Traits are the parameters that no motion changes.
	Sizes  []Size
	Traits []Trait
	// At is a point that places the feature, and Axis its main direction, if it has one.
	At, Axis r3.Vec
	// Directed says that the sense of Axis matters.
	Directed bool
	// From points to the side from which a tool reaches it, and is zero if there is no one side.
	From r3.Vec
	// Mouths are the open ends of a hole.
	Mouths []Mouth
	// Pattern is the id of the pattern that holds this hole, if one does.
	Pattern string
}

// Size is a length, an angle in degrees or a count. A dot in Name nests it, as "cbore.depth".
type Size struct {
	Name  string
	Value float64
	// Follows says that the material round the feature sets it, as the depth of a through hole.
	Follows bool
}

// Trait is a parameter with one of a few values.
type Trait struct{ Name, Value string }

// Mouth is an open end of a hole.
type Mouth struct {
	// Location is on the axis, level with the outermost rim. Axis points into the hole.
	Location, Axis r3.Vec
	// Diameter is that of the narrowest bore; Depth runs from Location to the hole's other end.
	Diameter, Depth float64
}

// Owner returns the id and family of the record that owns a face. For any other
// face it returns "body" or "unexplained", and no family.
func (r *Recognition) Owner(face int) (id, family string) {
	switch owner := r.Owners[face]; owner {
	case Body:
		return "body", ""
	case Unexplained:
		return "unexplained", ""
	default:
		return r.Records[owner].ID, r.Records[owner].Family
	}
}

// Faces returns, in rising order, the faces whose owner is Body or Unexplained.
func (r *Recognition) Faces(owner int32) []int {
	faces := []int{}
	for face, o := range r.Owners {
		if o == owner {
			faces = append(faces, face)
		}
	}
	return faces
}

// Find returns the record with the given id, or nil.
func (r *Recognition) Find(id string) *Record {
	for i := range r.Records {
		if r.Records[i].ID == id {
			return &r.Records[i]
		}
	}
	return nil
}
