//go:build !purego

package shape

import "golang.org/x/sys/cpu"

// blend is blendScalar with each control point in one AVX register. It fuses no
// operations, so that both give the same bits.
func blend(patch []Weighted, basis []float64, ou, ov int, out *[3]Weighted) {
	if cpu.X86.HasAVX2 {
		blendAVX2(&patch[0], &basis[0], ou, ov, out)
		return
	}
	blendScalar(patch, basis, ou, ov, out)
}

//go:noescape
func blendAVX2(patch *Weighted, basis *float64, ou, ov int, out *[3]Weighted)
