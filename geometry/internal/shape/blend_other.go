//go:build !amd64 || purego

package shape

func blend(patch []Weighted, basis []float64, ou, ov int, out *[3]Weighted) {
	blendScalar(patch, basis, ou, ov, out)
}
