package geometry_test

import (
	"math"
	"strings"
	"testing"

	"github.com/agentsurface/agentsurface/geometry"
	"github.com/agentsurface/agentsurface/geometry/internal/fixture"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

func TestTheLargestLimitsStillWork(t *testing.T) {
	options := geometry.Options{MaxBytes: math.MaxInt64, MaxNesting: math.MaxInt, MaxInstances: math.MaxInt}
	part, err := geometry.Read(t.Context(), strings.NewReader(plateText(t)), options)
	if err != nil {
		t.Fatal(err)
	}
	wantSolid(t, part, plateVolume)
	w := fixture.NewWriter()
	w.Add("(CONVERSION_BASED_UNIT('',%v)LENGTH_UNIT()NAMED_UNIT(*))", w.Add("LENGTH_MEASURE_WITH_UNIT(1.,#2)"))
	w.Add("SHAPE_REPRESENTATION('',(%v),%v)", w.Plate(), w.Add("GLOBAL_UNIT_ASSIGNED_CONTEXT('','',(#2))"))
	for text, want := range map[string]string{w.Text(): "reference cycle", assembly(40, 4, false): "more placements"} {
		if _, err := geometry.Read(t.Context(), strings.NewReader(text), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFaceNumbersFitIn32Bits(t *testing.T) {
	w := fixture.NewWriter()
	faces := w.Box(origin, r3.V(1, 1, 1))
	for range 9000 {
		faces = append(faces, w.Add("FACE('',())"))
	}
	child := w.Product("part", w.Solid(faces...))
	for range 6 {
		parent := w.Product("level")
		for range 8 {
			w.Component(parent, child, parent.Origin)
		}
		child = parent
	}
	if _, err := geometry.Read(t.Context(), strings.NewReader(w.Text()), geometry.Options{}); err == nil || !strings.Contains(err.Error(), "faces or edges") {
		t.Errorf("got %v, want a refusal", err)
	}
}

// Each of these files is small, and takes minutes or gigabytes if any step is quadratic.
func TestRepetitionCostsLinearTime(t *testing.T) {
	const many = 10_000
	for name, write := range map[string]func(w *fixture.Writer) (plates int){
		"comment openers after quotes": func(w *fixture.Writer) int {
			w.Product("plate", w.Plate())
			w.Add("NOTE('a%v*/b')", strings.Repeat("'/* ", 20*many))
			return 1
		},
		"shapes of one product": func(w *fixture.Writer) int {
			shape, context := w.Add("PRODUCT_DEFINITION_SHAPE('','',%v)", w.Product("plate", w.Plate()).Definition), w.Context()
			for range many {
				w.Add("SHAPE_DEFINITION_REPRESENTATION(%v,%v)", shape, w.Add("SHAPE_REPRESENTATION('',(),%v)", context))
			}
			return 1
		},
		"copies in one place": func(w *fixture.Writer) int {
			top, plate := w.Product("top"), w.Product("plate", w.Plate())
			for range many {
				w.Component(top, plate, top.Origin)
			}
			return many
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := fixture.NewWriter()
			plates := write(w)
			part := parse(t, w.Text())
			wantClose(t, "the volume", propertiesOf(t, part).Volume, float64(plates)*plateVolume)
			_, size := part.Stock()
			wantAt(t, "the stock", size, r3.V(40, 40, 10))
		})
	}
}
