package geometry

import (
	"context"
	"fmt"
	"math"

	"github.com/agentsurface/agentsurface/geometry/internal/par"
	"github.com/agentsurface/agentsurface/geometry/internal/query"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// Camera is a depth camera with square pixels. As in MuJoCo, it looks along the -Z of its
// pose, with X to the right and Y up, and its first row is the top one.
type Camera struct {
	// Pose is in the part's coordinates.
	Pose          r3.Transform
	Width, Height int
	// FieldOfView is the picture's height: in degrees for a pinhole, and in millimetres if Parallel.
	FieldOfView float64
	Parallel    bool
	// Range makes a depth the distance along the pixel's ray. Otherwise it is the distance along the camera's axis.
	Range bool
	// MaxDepth, unless it is 0, makes a miss of whatever is deeper.
	MaxDepth float64
}

func (c *Camera) check() error {
	switch pose := &c.Pose; {
	case c.Width < 1 || c.Height < 1 || c.Width > math.MaxInt32/c.Height:
		return &ArgumentError{"width", fmt.Sprintf("a picture cannot be %d by %d pixels; try 64 by 64", c.Width, c.Height)}
	case c.Parallel && !(c.FieldOfView > 0 && c.FieldOfView <= farthest):
		return &ArgumentError{"fovy", fmt.Sprintf("the field of view is %v; give a parallel camera the picture's height in mm", c.FieldOfView)}
	case !c.Parallel && !(c.FieldOfView > 0 && c.FieldOfView < 180):
		return &ArgumentError{"fovy", fmt.Sprintf("the field of view is %v; give a pinhole camera an angle between 0 and 180 degrees", c.FieldOfView)}
	case !(c.MaxDepth >= 0):
		return &ArgumentError{"max_distance", fmt.Sprintf("the greatest depth is %v; give one that is more than 0", c.MaxDepth)}
	case !usable(pose.Origin):
		return pointError("camera", pose.Origin)
	case !(math.Abs(pose.X.Norm2()-1)+math.Abs(pose.Y.Norm2()-1)+math.Abs(pose.Z.Norm2()-1)+math.Abs(math.Abs(pose.X.Cross(pose.Y).Dot(pose.Z))-1) < 1e-9):
		return &ArgumentError{"camera", "the camera's axes are not orthonormal; make its pose with r3.Pose or r3.Frame"}
	}
	return nil
}

// Frame casts a ray through the middle of each pixel, on every core. It calls found with the
// pixel's index, row by row, from several goroutines at once. The hit's Distance is the
// depth, and is -1 for a miss. Nothing is allocated for a pixel.
func (p *Part) Frame(ctx context.Context, camera Camera, found func(pixel int, hit Hit)) error {
	if err := camera.check(); err != nil {
		return err
	}
	lens, limit := query.Camera{Frame: camera.Pose, Width: camera.Width, Height: camera.Height, Parallel: camera.Parallel}, math.Inf(1)
	if lens.Pitch = camera.FieldOfView / float64(camera.Height); !camera.Parallel {
		lens.Pitch = 2 * math.Tan(camera.FieldOfView*math.Pi/360) / float64(camera.Height)
	}
	if camera.MaxDepth > 0 {
		limit = camera.MaxDepth
	}
	// The grain is that of Cast.
	return par.Ranges(ctx, camera.Width*camera.Height, 512, func(from, to int) {
		c := p.scene.Cursor()
		defer c.Release()
		for i := from; i < to; i++ {
			origin, dir, slant := lens.Ray(float64(i%camera.Width)+0.5, float64(i/camera.Width)+0.5)
			if camera.Range {
				slant = 1
			}
			hit := firstHit(c, origin, dir, limit*slant)
			if hit.Face >= 0 {
				hit.Distance /= slant
			}
			found(i, hit)
		}
	})
}
