// Package stack prepares a new goroutine for deep calls.
package stack

import "runtime"

// Grow gives a new goroutine 8 KiB, which a write needs, while it has no frames to move. Doubling twice at the
// bottom of a deep call would copy and adjust them all each time.
//
//go:noinline
func Grow() {
	var frame [6 << 10]byte
	runtime.KeepAlive(&frame)
}
