package value

// Loans are byte strings that a Writer has left out of its buffer, in order.
type Loans []loan

type loan struct {
	at    int // its place in the buffer
	bytes []byte
}

// minLoan is the size from which a copy costs more than another part in a write.
const minLoan = 32 << 10

// Len returns their bytes in all.
func (l Loans) Len() (n int) {
	for i := range l {
		n += len(l[i].bytes)
	}
	return n
}

// Parts returns a buffer's pieces with the loans between them. None is empty, since an empty write can block.
func (l Loans) Parts(buf []byte) [][]byte {
	parts, from := make([][]byte, 0, 2*len(l)+1), 0
	for _, loan := range l {
		parts, from = append(parts, buf[from:loan.at], loan.bytes), loan.at
	}
	if from == len(buf) {
		return parts
	}
	return append(parts, buf[from:])
}

// shift allows for n bytes that were inserted after a place.
func (l Loans) shift(after, n int) {
	for i := range l {
		if l[i].at > after {
			l[i].at += n
		}
	}
}
