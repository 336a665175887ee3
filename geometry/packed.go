package geometry

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"

	"github.com/agentsurface/agentsurface/geometry/internal/query"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// PackedHits is room for hits as little-endian arrays, ready for a socket, a file or NumPy.
// Filling it is faster than a call for each hit. A miss has -1 and a zero normal.
type PackedHits struct {
	// Distances has a float64 for each hit, Faces an int32, and Normals three float32.
	Distances, Faces, Normals []byte
	// Items has an int32 for each hit, or is nil.
	Items []byte
}

func (p *PackedHits) check(n int) error {
	if len(p.Distances)/8 < n || len(p.Faces)/4 < n || len(p.Normals)/12 < n || p.Items != nil && len(p.Items)/4 < n {
		return &ArgumentError{"out", fmt.Sprintf("there is no room for %d hits; give 8 bytes for each distance, 4 for a face or an item, and 12 for a normal", n)}
	}
	return nil
}

// CastPacked is like [Scene.Cast], with the hits written to out. A ray is six little-endian float64: its origin, and then its direction.
func (s *Scene) CastPacked(ctx context.Context, rays []byte, maxDistance float64, out PackedHits) error {
	const rayBytes = 6 * 8
	if len(rays)%rayBytes != 0 {
		return &ArgumentError{"rays", fmt.Sprintf("the rays have %d bytes; give %d for each", len(rays), rayBytes)}
	}
	n := len(rays) / rayBytes
	if err := out.check(n); err != nil {
		return err
	}
	return s.cast(ctx, n, maxDistance, func(first int, run []query.Ray) {
		for i := range run {
			b := (*[rayBytes]byte)(rays[rayBytes*(first+i):])
			at := func(k int) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(b[8*k:])) }
			run[i].O, run[i].D = r3.V(at(0), at(1), at(2)), r3.V(at(3), at(4), at(5))
		}
	}, func(first int, hits []query.Hit) {
		for i := 0; i < len(hits) && s.adjusts(); i++ {
			s.adjust(&hits[i])
		}
		out.putRun(first, hits)
	})
}

// FramePacked is like [Scene.Frame], with the hits written to out.
func (s *Scene) FramePacked(ctx context.Context, camera Camera, out PackedHits) error {
	if err := out.check(camera.Width * camera.Height); err != nil {
		return err
	}
	return s.frame(ctx, camera, func(c *query.Cursor, film *query.Film, from, to int) {
		for tile := from; tile < to; tile++ {
			left, top := film.Corner(tile)
			// Long runs of misses are quick to write, and bring the memory near for the hits.
			if tile == from || left == 0 {
				right := min(left+(to-tile)*tileSide, camera.Width)
				for y := top; y < min(top+tileSide, camera.Height); y++ {
					out.miss(y*camera.Width+left, y*camera.Width+right)
				}
			}
			hits, found := c.SparseTile(film, tile)
			for rest := found; rest != 0 && s.adjusts(); rest &= rest - 1 {
				s.adjust(&hits[bits.TrailingZeros64(rest)])
			}
			// Hits mostly lie side by side.
			for y := top; found != 0 && y < camera.Height; y, found = y+1, found>>tileSide {
				for row := found & (1<<min(tileSide, camera.Width-left) - 1); row != 0; row &= row + row&-row {
					x := bits.TrailingZeros64(row)
					out.putRun(y*camera.Width+left+x, hits[(y-top)*tileSide+x:][:bits.TrailingZeros64(^(row>>x))])
				}
			}
		}
	})
}

// adjusts reports whether a hit of the index is not yet one of the scene.
func (s *Scene) adjusts() bool { return s.pose != nil || len(s.shifts) != 1 || s.shifts[0] != 0 }

func (s *Scene) adjust(hit *query.Hit) {
	if hit.Face < 0 {
		return
	}
	if hit.Face += s.shifts[hit.Item]; s.pose != nil {
		hit.Normal = s.pose.Dir(hit.Normal)
	}
}

// putRun writes consecutive hits.
func (p *PackedHits) putRun(first int, hits []query.Hit) {
	order, n := binary.LittleEndian, len(hits)
	distances, faces, normals := p.Distances[8*first:][:8*n:8*n], p.Faces[4*first:][:4*n:4*n], p.Normals[12*first:][:12*n:12*n]
	for i := range hits {
		hit, normal := &hits[i], normals[12*i:12*i+12:12*i+12]
		order.PutUint64(distances[8*i:8*i+8:8*i+8], math.Float64bits(hit.Distance))
		order.PutUint32(faces[4*i:4*i+4:4*i+4], uint32(int32(hit.Face)))
		order.PutUint32(normal[0:], math.Float32bits(float32(hit.Normal.X)))
		order.PutUint32(normal[4:], math.Float32bits(float32(hit.Normal.Y)))
		order.PutUint32(normal[8:], math.Float32bits(float32(hit.Normal.Z)))
	}
	for i := 0; i < n && p.Items != nil; i++ {
		order.PutUint32(p.Items[4*(first+i):], uint32(int32(hits[i].Item)))
	}
}

// Runs of -1, as float64 and as int32.
var (
	noDistances = bytes.Repeat(binary.LittleEndian.AppendUint64(nil, math.Float64bits(-1)), 256)
	noIndices   = bytes.Repeat([]byte{0xFF}, 1024)
)

// miss writes misses from one index up to another.
func (p *PackedHits) miss(from, to int) {
	fill := func(b, pattern []byte) {
		for len(b) > 0 {
			b = b[copy(b, pattern):]
		}
	}
	fill(p.Distances[8*from:8*to], noDistances)
	fill(p.Faces[4*from:4*to], noIndices)
	clear(p.Normals[12*from : 12*to])
	if p.Items != nil {
		fill(p.Items[4*from:4*to], noIndices)
	}
}
