package main

import (
	"context"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentsurface/agentsurface/geometry/quiddity"
	"github.com/agentsurface/agentsurface/surface"
	"github.com/agentsurface/agentsurface/surface/client"
)

func init() { register(demoCommand) }

// samplePart is a machined plate of 170 x 80 x 22 mm, from the origin.
//
//go:embed sample.step.gz
var samplePart []byte

const sampleName = "sample.step.gz"

func demoCommand() *cobra.Command {
	var duration time.Duration
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Host the part tools, probe a sample part over a real socket, and print the answers and the rate",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := os.MkdirTemp("", "agentsurface-demo-")
			if err != nil {
				return err
			}
			return errors.Join(demo(cmd.Context(), cmd.OutOrStdout(), dir, duration), os.RemoveAll(dir))
		},
	}
	cmd.Flags().DurationVar(&duration, "duration", 500*time.Millisecond, "how long to measure each rate")
	return cmd
}

func demo(ctx context.Context, out io.Writer, dir string, duration time.Duration) error {
	if err := os.WriteFile(filepath.Join(dir, sampleName), samplePart, 0o600); err != nil {
		return err
	}
	host, err := quiddity.New(quiddity.Options{Roots: []string{dir}, Version: buildVersion()})
	if err != nil {
		return err
	}
	defer host.Close()
	s, err := surface.Attach(ctx, host.Definition(), surface.IPC(fmt.Sprint("agentsurface-demo-", os.Getpid())), surface.NoMarkers())
	if err != nil {
		return err
	}
	defer s.Close()
	c, err := client.Connect(ctx, s.Announcement())
	if err != nil {
		return err
	}
	defer c.Close()
	fmt.Fprintf(out, "Connected to %s at %s\n", quiddity.ID, c.URL())

	path := filepath.Join(dir, sampleName)
	down := map[string]any{"path": path, "point": [3]float64{85, 40, 50}, "direction": [3]float64{0, 0, -1}}
	for _, step := range []struct {
		title, action string
		params        map[string]any
	}{
		{"part, in aluminium", "part", map[string]any{"path": path, "density": 2700}},
		{"probe, down from (85, 40, 50)", "probe", down},
		{"probe, around (10, 10, 5)", "probe", map[string]any{"path": path, "point": [3]float64{10, 10, 5}, "limit": 2}},
	} {
		result, err := c.Command(ctx, step.action, step.params)
		if err == nil {
			err = result.Err()
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "\n> %s\n%s\n", step.title, result.Message)
	}

	const batch = 20_000
	probes, err := demoRate(ctx, c, duration, "probe", down)
	if err != nil {
		return err
	}
	batches, err := demoRate(ctx, c, duration, "cast", map[string]any{"path": path, "rays": demoRays(batch)})
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "\n%.0f probes a second, one round trip at a time\n%.2f million exact rays a second, in batches of %d\n", probes, batches*batch/1e6, batch)
	return err
}

// demoRate repeats a call, at least once, and returns the calls a second.
func demoRate(ctx context.Context, c *client.Client, duration time.Duration, action string, params any) (float64, error) {
	for start, calls := time.Now(), 1.0; ; calls++ {
		if err := c.Call(ctx, action, params, nil); err != nil {
			return 0, err
		}
		if spent := time.Since(start); spent > duration {
			return calls / spent.Seconds(), nil
		}
	}
}

// demoRays packs rays from all round the sample towards points within its box.
func demoRays(n int) (packed []byte) {
	random, size := rand.New(rand.NewPCG(1, 1)), [3]float64{170, 80, 22}
	for range n {
		var ray [6]float64
		for k, side := range size {
			ray[3+k] = random.NormFloat64()
			ray[k] = side*random.Float64() - 1000*ray[3+k]
		}
		for _, x := range ray {
			packed = binary.LittleEndian.AppendUint64(packed, math.Float64bits(x))
		}
	}
	return packed
}
