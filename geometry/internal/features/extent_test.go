package features

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/agentsurface/agentsurface/geometry/internal/fixture"
)

func TestPlainAreaIsTheIntegral(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.step.gz")
	checked := map[Kind]int{}
	for _, path := range paths {
		for _, n := range newGraph(fixture.Load(t, path).Bodies[0]).nodes {
			if plain := n.plainArea(); plain != 0 {
				if checked[n.Kind]++; math.Abs(plain-n.exactArea()) > 1e-6*plain {
					t.Errorf("%s, face %d: %g, want %g", path, n.faces[0].Index, plain, n.exactArea())
				}
			}
		}
	}
	if checked[Plane] == 0 || checked[Cylinder] == 0 {
		t.Errorf("checked only %v", checked)
	}
}
