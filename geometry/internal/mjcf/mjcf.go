// Package mjcf writes one rigid body as a MuJoCo model.
//
// The model is a single file, in metres, with its meshes inline, so it loads from
// anywhere. Whatever its names hold, it is well-formed XML.
package mjcf

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/agentsurface/agentsurface/geometry/internal/shape"
	"github.com/agentsurface/agentsurface/geometry/mesh"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// metre is in millimetres.
const metre = 1000

// MuJoCo's default contacts are so soft that a light push drives a peg through a hole that is
// 0.1 mm too small. These are stiff enough to stop it, and the time step is short enough for them.
// solmix makes them prevail over those of whatever touches the part.
const (
	contact  = `solref="0.0005 1" solimp="0.99 0.999 0.0001" solmix="1000"`
	timestep = "0.0002"
)

// Model is a body, in millimetres.
type Model struct {
	// Prefix starts every name.
	Prefix string
	// Comment goes at the top of the file.
	Comment string
	Display *mesh.Mesh
	// Pieces has the corners of each convex collision piece.
	Pieces [][]r3.Vec
	// Inertial is nil for a body without mass.
	Inertial *Inertial
	Free     bool
	Sites    []Site
}

// Site is a named place, whose Z runs along Axis.
type Site struct {
	Name         string
	Origin, Axis r3.Vec
	Radius       float64
}

// Inertial is a mass in kilograms, and its principal moments in kg m² about the axes of a frame at its centre.
type Inertial struct {
	Mass    float64
	Frame   r3.Transform
	Moments [3]float64
}

// least is ten times the mass or moment below which MuJoCo refuses to move a body.
const least = 1e-14

// NewInertial returns the inertial of a volume in mm³, with a tensor in mm⁵, at a density in kg/m³.
// raised says that a figure was too small for MuJoCo, and is now larger than the truth.
func NewInertial(volume float64, centroid r3.Vec, tensor [3][3]float64, density float64) (in *Inertial, raised bool) {
	// Rounding alone must not turn the axes of a symmetric part.
	trace := tensor[0][0] + tensor[1][1] + tensor[2][2]
	for i := range 9 {
		if x := &tensor[i/3][i%3]; math.Abs(*x) < 1e-9*trace && i/3 != i%3 {
			*x = 0
		}
	}
	moments, axes := shape.Eigen(tensor)
	in = &Inertial{Mass: volume * 1e-9 * density, Frame: r3.Frame(centroid, axes[2], axes[0])}
	if tensor[0][1] == 0 && tensor[0][2] == 0 && tensor[1][2] == 0 {
		moments, in.Frame = [3]float64{tensor[0][0], tensor[1][1], tensor[2][2]}, r3.Frame(centroid, r3.Vec{Z: 1}, r3.Vec{X: 1})
	}
	raised, in.Mass = in.Mass < least, max(in.Mass, least)
	for i, moment := range moments {
		moment *= 1e-15 * density
		raised, in.Moments[i] = raised || moment < least, max(moment, least)
	}
	// On a foil one moment is the sum of the others, and MuJoCo refuses the least excess.
	for i := range 3 {
		in.Moments[i] = min(in.Moments[i], (1-1e-8)*(in.Moments[(i+1)%3]+in.Moments[(i+2)%3]))
	}
	return in, raised
}

// quaternion returns w, x, y, z for a frame's rotation.
func quaternion(f *r3.Transform) []float64 {
	// Each row is the quaternion times one of its own parts. The longest loses the fewest digits.
	rows := [4][]float64{
		{1 + f.X.X + f.Y.Y + f.Z.Z, f.Y.Z - f.Z.Y, f.Z.X - f.X.Z, f.X.Y - f.Y.X},
		{f.Y.Z - f.Z.Y, 1 + f.X.X - f.Y.Y - f.Z.Z, f.X.Y + f.Y.X, f.Z.X + f.X.Z},
		{f.Z.X - f.X.Z, f.X.Y + f.Y.X, 1 - f.X.X + f.Y.Y - f.Z.Z, f.Y.Z + f.Z.Y},
		{f.X.Y - f.Y.X, f.Z.X + f.X.Z, f.Y.Z + f.Z.Y, 1 - f.X.X - f.Y.Y + f.Z.Z},
	}
	best := 0
	for i := range rows {
		if rows[i][i] > rows[best][best] {
			best = i
		}
	}
	q, length := rows[best], 2*math.Sqrt(rows[best][best])
	for i := range q {
		q[i] /= length
	}
	return q
}

func numbers(values ...float64) string {
	var out []byte
	for _, x := range values {
		out = append(strconv.AppendFloat(out, x+0, 'g', 11, 64), ' ')
	}
	return string(out[:len(out)-1])
}

func inMetres(p r3.Vec) string { return numbers(p.X/metre, p.Y/metre, p.Z/metre) }

// escaped returns text for use between an attribute's quotes.
func escaped(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text)) // a Builder never fails
	return out.String()
}

// commented returns text that can neither end a comment nor spoil it.
func commented(text string) string {
	text = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
	for strings.Contains(text, "--") {
		text = strings.ReplaceAll(text, "--", "- -")
	}
	return text
}

// vertices writes points as an attribute, counted from an origin, to the precision of a float32.
func vertices(out *bufio.Writer, points []r3.Vec, origin r3.Vec) {
	text := append([]byte(nil), ` vertex="`...)
	for i, p := range points {
		for k, x := range p.Sub(origin).Array() {
			if i+k > 0 {
				text = append(text, ' ')
			}
			text = strconv.AppendFloat(text, x/metre+0, 'g', -1, 32)
		}
		_, _ = out.Write(text) // Flush reports the first error
		text = text[:0]
	}
	_ = out.WriteByte('"')
}

// originOf returns the point from which a mesh's vertices are counted. MuJoCo holds them in
// float32, which a metre from the origin no longer resolves a tenth of a micrometre.
func originOf(points []r3.Vec) r3.Vec {
	if centre := shape.Mean(points); centre.Norm() > metre {
		return centre
	}
	return r3.Vec{}
}

func placed(points []r3.Vec) string {
	if origin := originOf(points); origin != (r3.Vec{}) {
		return ` pos="` + inMetres(origin) + `"`
	}
	return ""
}

// Write writes the model. Collision pieces are in geom group 3, which viewers hide at first.
func (m *Model) Write(w io.Writer) error {
	out, name := bufio.NewWriterSize(w, 1<<16), escaped(m.Prefix+"part")
	fmt.Fprintf(out, "<!-- %s -->\n<mujoco model=\"%s\">\n", commented(m.Comment), name)
	fmt.Fprintf(out, "  <compiler angle=\"radian\" meshdir=\".\"/>\n  <option timestep=\"%s\"/>\n", timestep)
	fmt.Fprintf(out, "  <default>\n    <default class=\"%s_piece\">\n", name)
	fmt.Fprintf(out, "      <geom type=\"mesh\" group=\"3\" mass=\"0\" rgba=\"0.3 0.6 0.9 0.5\" %s/>\n    </default>\n  </default>\n  <asset>\n", contact)
	// MuJoCo wants four vertices of a mesh. As a shell, one need have no volume.
	display := len(m.Display.Vertices) >= 4
	if display {
		fmt.Fprintf(out, `    <mesh name="%s" inertia="shell"`, name)
		vertices(out, m.Display.Vertices, originOf(m.Display.Vertices))
		gap := ` face="`
		for _, t := range m.Display.Triangles {
			fmt.Fprintf(out, "%s%d %d %d", gap, t[0], t[1], t[2])
			gap = " "
		}
		fmt.Fprint(out, "\"/>\n")
	}
	for i, piece := range m.Pieces {
		fmt.Fprintf(out, `    <mesh name="%s_%d" inertia="shell"`, name, i)
		vertices(out, piece, originOf(piece))
		fmt.Fprint(out, "/>\n")
	}
	fmt.Fprintf(out, "  </asset>\n  <worldbody>\n    <body name=\"%s\" pos=\"0 0 0\">\n", name)
	if m.Free {
		fmt.Fprintf(out, "      <freejoint name=\"%s\"/>\n", name)
	}
	if in := m.Inertial; in != nil {
		fmt.Fprintf(out, "      <inertial pos=\"%s\" quat=\"%s\" mass=\"%s\" diaginertia=\"%s\"/>\n",
			inMetres(in.Frame.Origin), numbers(quaternion(&in.Frame)...), numbers(in.Mass), numbers(in.Moments[:]...))
	}
	if display {
		fmt.Fprintf(out, "      <geom name=\"%s\" type=\"mesh\" mesh=\"%[1]s\"%s rgba=\"0.72 0.72 0.75 1.0\" contype=\"0\" conaffinity=\"0\" group=\"2\" mass=\"0\"/>\n",
			name, placed(m.Display.Vertices))
	}
	for i, piece := range m.Pieces {
		fmt.Fprintf(out, "      <geom name=\"%s_%d\" class=\"%[1]s_piece\" mesh=\"%[1]s_%[2]d\"%s/>\n", name, i, placed(piece))
	}
	for _, s := range m.Sites {
		fmt.Fprintf(out, "      <site name=\"%s\" pos=\"%s\" zaxis=\"%s\" size=\"%s\" group=\"4\"/>\n",
			escaped(m.Prefix+s.Name), inMetres(s.Origin), numbers(s.Axis.X, s.Axis.Y, s.Axis.Z), numbers(s.Radius/metre))
	}
	fmt.Fprint(out, "    </body>\n  </worldbody>\n</mujoco>\n")
	return out.Flush()
}
