package geometry_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"testing"
	"time"

	"github.com/agentsurface/agentsurface/geometry"
	"github.com/agentsurface/agentsurface/geometry/internal/fixture"
	"github.com/agentsurface/agentsurface/geometry/r3"
)

// heldBytes returns the memory that the process has from the system and has not given back.
func heldBytes() float64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return float64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}

// peakDuring returns the most memory that work adds, sampled every millisecond.
func peakDuring(work func()) (peak float64) {
	debug.FreeOSMemory()
	before, done := heldBytes(), make(chan struct{})
	var sampler sync.WaitGroup
	sampler.Go(func() {
		for tick := time.Tick(time.Millisecond); ; <-tick {
			select {
			case <-done:
				peak = max(peak, heldBytes()-before)
				return
			default:
				peak = max(peak, heldBytes()-before)
			}
		}
	})
	work()
	close(done)
	sampler.Wait()
	return peak
}

// BenchmarkLoadGrowth reads files of 5 to 50 MB and asks for their volume. Growth
// is linear if MB/s and peak/size hold steady down each group.
func BenchmarkLoadGrowth(b *testing.B) {
	for _, kind := range []struct {
		name  string
		write func(w *fixture.Writer, megabytes int) []fixture.Ref
	}{
		{"one plate of holes", func(w *fixture.Writer, megabytes int) []fixture.Ref {
			return []fixture.Ref{w.Perforated(740 * megabytes)}
		}},
		{"many spline bodies", func(w *fixture.Writer, megabytes int) (items []fixture.Ref) {
			for i := range 215 * megabytes {
				w.Place.Origin = r3.V(float64(i%100)*30, float64(i/100)*30, 0)
				items = append(items, w.SplineBar(10, 6, 30))
			}
			return items
		}},
	} {
		for _, megabytes := range []int{5, 15, 50} {
			b.Run(fmt.Sprintf("%s/%dMB", kind.name, megabytes), func(b *testing.B) {
				w, path := fixture.NewWriter(), filepath.Join(b.TempDir(), "part.step")
				text := w.Part(kind.write(w, megabytes)...)
				if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
					b.Fatal(err)
				}
				size, peak := len(text), 0.0
				b.SetBytes(int64(size))
				for b.Loop() {
					peak = max(peak, peakDuring(func() {
						part, err := geometry.Open(b.Context(), path, geometry.Options{})
						if err != nil {
							b.Fatal(err)
						}
						if p := propertiesOf(b, part); len(p.Warnings) > 0 {
							b.Fatal(p.Warnings)
						}
						runtime.KeepAlive(part)
					}))
				}
				b.ReportMetric(float64(size)/1e6, "MB")
				b.ReportMetric(peak/float64(size), "peak/size")
			})
		}
	}
}
