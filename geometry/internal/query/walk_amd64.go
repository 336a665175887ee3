//go:build !purego

package query

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// next is nextScalar with a node's eight boxes tested at once. Both give the
// same leaves in the same order.
func (w *walk) next(nodes []node) int32 {
	if cpu.X86.HasAVX2 {
		return nextAVX2(w, unsafe.SliceData(nodes))
	}
	return w.nextScalar(nodes)
}

//go:noescape
func nextAVX2(w *walk, nodes *node) int32
