package query

import (
	"math"

	"github.com/agentsurface/agentsurface/geometry/internal/simd"
)

// TileSide is the pixels along each side of a tile, which is one packet.
const TileSide = 8

// Film is a camera's picture of a scene, as tiles that are numbered row by row.
type Film struct {
	camera Camera
	limit  float64
	across int
	// covered says of each tile that the scene may show in it.
	covered []bool
}

// Film prepares a picture in which what is deeper than limit is missed.
func (s *Scene) Film(camera Camera, limit float64) *Film {
	across, down := (camera.Width+TileSide-1)/TileSide, (camera.Height+TileSide-1)/TileSide
	f := &Film{camera, limit, across, make([]bool, across*down)}
	s = s.forBatches()
	o := outliner{Film: f, scene: s, budget: len(f.covered)}
	toCamera := camera.Frame.Inverse()
	switch len(s.instances) {
	case 0:
	case 1:
		o.instance(&s.instances[0], &toCamera)
	default:
		o.children(&s.tree, 0, &toCamera)
	}
	return f
}

// Tiles returns the number of tiles.
func (f *Film) Tiles() int { return len(f.covered) }

// Corner returns the top left pixel of a tile.
func (f *Film) Corner(tile int) (x, y int) {
	return tile % f.across * TileSide, tile / f.across * TileSide
}

// Tile is like [Cursor.FirstHits] for the pixels of a tile, row by row, also those beyond the
// picture's sides. Each distance is a depth.
func (c *Cursor) Tile(f *Film, tile int) []Hit {
	hits := c.misses(simd.PacketSize)
	c.SparseTile(f, tile)
	return hits
}

// SparseTile is [Cursor.Tile] without the misses. found has a bit for each hit that it sets.
func (c *Cursor) SparseTile(f *Film, tile int) (hits *[simd.PacketSize]Hit, found uint64) {
	hits, p := (*[simd.PacketSize]Hit)(c.batchMemory().hits[:]), &c.batch.packet
	if !f.covered[tile] {
		return hits, 0
	}
	left, top := f.Corner(tile)
	if c.hasKernels() {
		f.camera.setLens(&p.lens, float64(left)+0.5, float64(top)+0.5, f.limit)
		simd.Aim(&p.world, math.MaxUint64, &p.lens)
		found = p.cast(c, math.MaxUint64, hits[:])
	} else {
		for i := range hits {
			o, d, slant := f.camera.Ray(float64(left+i%TileSide)+0.5, float64(top+i/TileSide)+0.5)
			if f.camera.Range {
				slant = 1
			}
			if hit, ok := c.First(o, d, f.limit*slant); ok {
				hits[i], p.world.Depth[i], found = hit, 1/slant, found|1<<i
			}
		}
	}
	for rest := found; rest != 0; rest &= rest - 1 {
		hits[lowest(rest)].Distance *= p.world.Depth[lowest(rest)]
	}
	return hits, found
}
