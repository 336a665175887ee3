package quiddity

import (
	"context"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/geometry"
	"github.com/agentsurface/agentsurface/surface"
)

type frameParams struct {
	onScene
	Camera      pose     `json:"camera" jsonschema:"where the camera is in the world; it looks along its -Z, with X right and Y up"`
	Width       int      `json:"width" default:"64" minimum:"1" maximum:"8192"`
	Height      int      `json:"height" default:"64" minimum:"1" maximum:"8192"`
	Projection  string   `json:"projection" default:"pinhole" enum:"pinhole,parallel"`
	Fovy        float64  `json:"fovy" default:"45" jsonschema:"the picture's height: in degrees for a pinhole, in mm for a parallel camera"`
	Depth       string   `json:"depth" default:"axial" enum:"axial,range" jsonschema:"measured along the camera's axis, or along each pixel's ray"`
	MaxDistance *float64 `json:"max_distance" jsonschema:"a depth beyond this many mm is a miss"`
}

type frameAnswer struct {
	Width   int     `json:"width"`
	Height  int     `json:"height"`
	Depths  []byte  `json:"depths" jsonschema:"a float64 for each pixel, in mm, row by row from the top left"`
	Faces   []byte  `json:"faces" jsonschema:"an int32 each"`
	Normals []byte  `json:"normals" jsonschema:"three float32 each, outward, in the world"`
	Items   []byte  `json:"items,omitzero" jsonschema:"with a scene, an int32 each: the index of the item"`
	Miss    float64 `json:"miss" jsonschema:"the depth and the face of a pixel that sees nothing"`
	aboutScene
	inPacked
}

func (h *Host) defineFrame() {
	sceneTool(h, "frame", "Take a depth frame",
		"For programs: gives packed depth, face and normal images of a part or a scene, from a pinhole or parallel camera, in MuJoCo's axes and quaternions. "+
			"A miss has depth -1, face -1 and a zero normal.",
		h.frame, surface.Unlisted())
}

func (in frameParams) cost(partSize) agent.Cost {
	return packedCost(min(in.Width*in.Height, maxPixels), hitBytes)
}

// maxPixels admits 1920 by 1080, whose answer is 50 MB.
const maxPixels = 1 << 21

func (h *Host) frame(ctx context.Context, in frameParams) (*frameAnswer, error) {
	if in.Width*in.Height > maxPixels {
		return nil, badRequest("width", "%d by %d is more than %d pixels; ask for a smaller frame", in.Width, in.Height, maxPixels)
	}
	eye, err := in.Camera.transform("camera")
	if err != nil {
		return nil, err
	}
	scene, about, err := h.scene(ctx, in.onScene)
	if err != nil {
		return nil, err
	}
	camera := geometry.Camera{
		Pose: eye, Width: in.Width, Height: in.Height, FieldOfView: in.Fovy, Parallel: in.Projection == "parallel", Range: in.Depth == "range",
	}
	if in.MaxDistance != nil {
		camera.MaxDepth = *in.MaxDistance
		if camera.MaxDepth == 0 {
			return nil, badRequest("max_distance", "the greatest depth is 0; give more, or leave it out")
		}
	}
	hits, _, memory := newPackedHits(in.Width*in.Height, in.isScene(), 0)
	a := &frameAnswer{in.Width, in.Height, hits.Distances, hits.Faces, hits.Normals, hits.Items, -1, about, inPacked{memory}}
	return a, scene.FramePacked(ctx, camera, geometry.PackedHits(hits))
}

// Prose implements agent.Proser.
func (a *frameAnswer) Prose() string {
	var t text
	t.add("Took a frame of ", a.Width, " by ", a.Height, " pixels. Its images are packed in the structured answer.")
	return t.end(a.warned)
}
