package query

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/agentsurface/agentsurface/geometry/internal/fixture"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

func leaves(w walk, next func(*walk, []node) int32, t *tree) (out []int) {
	for leaf := next(&w, t.nodes); leaf != 0; leaf = next(&w, t.nodes) {
		out = append(out, int(^leaf))
	}
	return out
}

func TestWalksFindEveryBoxWithOrWithoutVectorCode(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	vec := func() r3.Vec {
		// Whole numbers put rays in the planes of boxes, and give directions with zeros.
		return r3.V(math.Round(3*random.NormFloat64()), math.Round(3*random.NormFloat64()), 3*random.NormFloat64())
	}
	for _, n := range []int{1, 8, 9, 500} {
		boxes := make([]r3.Box, n)
		for i := range boxes {
			corner := vec()
			boxes[i] = r3.EmptyBox().Add(corner).Add(corner.AddScaled(0.25, vec()))
		}
		tree := newTree(boxes)
		for range 500 {
			target, d := random.IntN(n), vec().Unit()
			var w walk
			p := boxes[target].Corner(random.IntN(8))
			if random.IntN(2) == 0 {
				w.aroundPoint(&tree, p.Add(d), 1)
			} else if _, ok := w.alongRay(&tree, p.AddScaled(-100, d), d, 0, 100); !ok {
				t.Fatalf("a ray to %v misses the tree", p)
			}
			got := leaves(w, (*walk).next, &tree)
			if want := leaves(w, (*walk).nextScalar, &tree); !slices.Equal(got, want) || !slices.Contains(got, target) {
				t.Fatalf("the walk gives %v; want %v, with %d", got, want, target)
			}
		}
	}
}

func TestNestedBoxesKeepTheTreeShallow(t *testing.T) {
	var boxes []r3.Box
	for i := range 5000 {
		boxes = append(boxes, r3.Box{}.Grow(math.Pow(1.003, float64(i))).Add(r3.Vec{X: math.Pow(1.004, float64(i))}))
	}
	tree := newTree(boxes)
	var w walk
	w.aroundPoint(&tree, r3.Vec{}, 1)
	if got := len(leaves(w, (*walk).nextScalar, &tree)); got != len(boxes) {
		t.Errorf("the walk finds %d boxes of %d", got, len(boxes))
	}
}

func TestQueriesAllocateNothing(t *testing.T) {
	w := fixture.NewWriter()
	scene, err := New(t.Context(), fixture.Parse(t, w.Part(w.Plate(), w.Ring(20, 5), w.SplineBar(10, 6, 30))))
	if err != nil {
		t.Fatal(err)
	}
	c := scene.Cursor()
	if allocations := testing.AllocsPerRun(3, func() {
		for i := range 500 {
			sin, cos := math.Sincos(float64(i))
			o, d := r3.V(60*cos, 60*sin, float64(i%20)), r3.V(-cos, 0.1-sin, -0.1).Unit()
			c.First(o, d, math.Inf(1))
			c.All(o, d)
			c.Side(o.Scale(0.2), c.Nearest(o.Scale(0.2), 4)[0].Distance)
		}
	}); allocations > 0 {
		t.Errorf("500 queries allocate %v times", allocations)
	}
}
