package typed

import "github.com/agentsurface/agentsurface/internal/value"

// A Lender is a result that can be written from its own memory, which saves a copy of it.
type Lender interface {
	// Lends reports whether its byte strings stay as they are until Recycle, and hold little memory but their own.
	// They must not be those of its parameters.
	Lends() bool
	Recycle()
}

// Lent encodes as Object does, but in MessagePack its large byte strings are only noted in Loans.
type Lent struct {
	Object Lender
	value.Loans
}

func (l *Lent) encode(w *value.Writer) error {
	l.Loans, w.Loans = nil, &l.Loans
	return encodeAny(w, l.Object)
}
