package query

import (
	"github.com/agentsurface/agentsurface/geometry/internal/brep"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// FirstOn is [Cursor.First] for one body alone, in its own coordinates and with
// its own face numbers: the screw in a hole does not stop the ray.
func (c *Cursor) FirstOn(b *brep.Body, o, d r3.Vec, limit float64) (hit Hit, ok bool) {
	in := instance{body: &c.scene.bodies[b.Index]}
	return hit, len(in.body.cells) > 0 && c.firstIn(&in, o, d, limit, &hit)
}
