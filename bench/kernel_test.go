package bench_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"testing"

	"github.com/agentsurface/agentsurface/bench/internal/workload"
	"github.com/agentsurface/agentsurface/geometry"
)

// eachPart runs a benchmark on the project's plate, and on the public headline parts where they are present.
func eachPart(b *testing.B, run func(b *testing.B, text []byte)) {
	plate, err := os.ReadFile("../geometry/testdata/plate.step")
	if err != nil {
		b.Fatal(err)
	}
	b.Run("plate", func(b *testing.B) { run(b, plate) })
	for _, name := range workload.Headline {
		b.Run(name, func(b *testing.B) {
			packed, err := os.ReadFile("../../shared/parts/real/" + name + ".step.gz")
			if err != nil {
				b.Skip("needs ../shared/parts/real, which is absent")
			}
			z, err := gzip.NewReader(bytes.NewReader(packed))
			if err != nil {
				b.Fatal(err)
			}
			text, err := io.ReadAll(z)
			if err != nil {
				b.Fatal(err)
			}
			run(b, text)
		})
	}
}

func readPart(b *testing.B, text []byte) *geometry.Part {
	part, err := geometry.Read(b.Context(), bytes.NewReader(text), geometry.Options{})
	if err != nil {
		b.Fatal(err)
	}
	return part
}

// queries is enough that the branch predictor cannot learn them.
const queries = 1 << 16

func BenchmarkFirstHit(b *testing.B) {
	eachPart(b, func(b *testing.B, text []byte) {
		part := readPart(b, text)
		rays := workload.Rays(part.Bounds(), queries)
		b.ReportAllocs()
		for i := 0; b.Loop(); i++ {
			if _, err := part.FirstHit(rays[i%queries]); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "rays/s")
	})
}

func BenchmarkNearest(b *testing.B) {
	eachPart(b, func(b *testing.B, text []byte) {
		part := readPart(b, text)
		points, near := workload.Points(part.Bounds(), queries), make([]geometry.Near, 0, 1)
		b.ReportAllocs()
		for i := 0; b.Loop(); i++ {
			if _, _, err := part.Nearest(near, points[i%queries], 1); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "points/s")
	})
}

func BenchmarkFileToFirstAnswer(b *testing.B) {
	eachPart(b, func(b *testing.B, text []byte) {
		ray := workload.Rays(readPart(b, text).Bounds(), 1)[0]
		b.SetBytes(int64(len(text)))
		b.ReportAllocs()
		for b.Loop() {
			if _, err := readPart(b, text).FirstHit(ray); err != nil {
				b.Fatal(err)
			}
		}
	})
}
