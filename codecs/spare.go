package codecs

import "github.com/agentsurface/agentsurface/internal/spare"

// A Spare is the buffer of a large frame, as an agent.Recycler. A stream of such frames would otherwise keep the
// garbage collector running.
type Spare []byte

var spares spare.Pool[Spare]

// Recycle lets a later frame be read into the buffer. Nothing may refer to it any more.
func (s Spare) Recycle() { spares.Put(&s) }

// takeSpare returns an empty buffer whose capacity is size, or a little more, or nil if there is none to spare.
func takeSpare(size int) []byte {
	if s := spares.Get(); s != nil && cap(*s) >= size && cap(*s) <= size+size/4 {
		return (*s)[:0]
	}
	return nil
}
