//go:build linux

package main

// What a program pays for casting rays through the IPC socket, in place of linking the kernel.

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/bench"
	"github.com/agentsurface/agentsurface/bench/internal/workload"
	"github.com/agentsurface/agentsurface/codecs"
	"github.com/agentsurface/agentsurface/geometry"
)

const (
	// castRays is the rays of one call: a lidar's sweep, or a 128 by 128 depth image.
	castRays = 1 << 14
	// castDepth keeps the host busy while the next batch is on its way.
	castDepth = 4
)

func (c *comparison) castContest(ctx context.Context, part *geometry.Part, path string) (*contest, error) {
	rays, hits := workload.Rays(part.Bounds(), rayCount), make([]geometry.Hit, rayCount)
	castAll := func() (_ int, err error) {
		for from := 0; from < rayCount && err == nil; from += castRays {
			in, out := rays[from:], hits[from:]
			err = part.Cast(ctx, castRays, math.Inf(1), func(i int) geometry.Ray { return in[i] }, func(i int, hit geometry.Hit) { out[i] = hit })
		}
		return rayCount, err
	}
	_, err := castAll()
	config := bench.Config{Action: "cast", Depth: castDepth}
	for from := 0; from < rayCount && err == nil; from += castRays {
		var packed []byte
		packed, err = binary.Append(nil, binary.LittleEndian, rays[from:from+castRays])
		config.Params = append(config.Params, map[string]any{"path": path, "rays": packed})
	}
	config.Check = remembering(len(config.Params), func(params int, result agent.Payload) error {
		var got, want struct {
			Distances []byte `json:"distances"`
			Faces     []byte `json:"faces"`
		}
		for _, hit := range hits[params*castRays:][:castRays] {
			want.Distances = binary.LittleEndian.AppendUint64(want.Distances, math.Float64bits(hit.Distance))
			want.Faces = binary.LittleEndian.AppendUint32(want.Faces, uint32(hit.Face))
		}
		if codecs.Decode(result, &got) != nil || !bytes.Equal(got.Distances, want.Distances) || !bytes.Equal(got.Faces, want.Faces) {
			return errors.New("the hits are not the kernel's")
		}
		return nil
	})
	return &contest{"cast " + partName(path), goalCast, []*contender{
		c.served(server{usName, "ours-ipc"}, config, castRays),
		{name: "the kernel in process", turn: func(context.Context) (sample, error) { return repeated(c.turn, castAll) }},
	}}, err
}
