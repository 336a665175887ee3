package typed

import "github.com/agentsurface/agentsurface/internal/value"

// Nesting returns how many arrays and objects can be open at once in a value that the decoder accepts, if
// it has no unknown member. For a type that sets no bound, that is the decoder's own.
func (p *Plan) Nesting() int { return p.nesting(map[*Plan]int{}) }

func (p *Plan) nesting(known map[*Plan]int) int {
	if depth, ok := known[p]; ok {
		return depth
	}
	known[p] = value.MaxNesting // for a type that contains itself
	depth := value.MaxNesting
	switch p.form {
	case formBool, formInt, formUint, formFloat, formString, formBytes, formText, formQuoted:
		depth = 1 // a lenient client may send [] for no value
	case formPointer:
		depth = p.elem.nesting(known)
	case formList, formMap:
		depth = 1 + p.elem.nesting(known)
	case formStruct:
		if !p.positional {
			depth = 1
			for i := range p.fields {
				depth = max(depth, 1+p.fields[i].plan.nesting(known))
			}
		}
	}
	known[p] = min(depth, value.MaxNesting)
	return known[p]
}
