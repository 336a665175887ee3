//go:build !amd64 || purego

package query

func (w *walk) next(nodes []node) int32 { return w.nextScalar(nodes) }
