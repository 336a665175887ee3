package step

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"strings"
)

// file is an index of a file's entities. Their text has been cleaned in place:
// no comments, no white space outside strings, and names in capitals. Arguments
// are parsed only when asked for, so what is not needed costs one pass.
type file struct {
	text    []byte
	limits  Limits
	records []record
	// dense and sparse take an entity's number to its index in records, plus one.
	dense  []int32
	sparse map[int]int32
	tagged [tagCount][]int32
	header []entity
	damage []string
}

type record struct {
	id             int
	from, to, line uint32
}

// tag marks the entities that nothing points to, so that they must be looked for.
type tag uint8

const (
	tagNone tag = iota
	tagShapeDefinition
	tagRelationship
	tagUsage
	tagUsageShape
	tagRepresentation
	tagSolid
	tagContext
	tagExternal
	tagPMI
	tagCount
)

func tagOf(name []byte) tag {
	switch string(name) {
	case "CARTESIAN_POINT", "ORIENTED_EDGE", "DIRECTION":
		return tagNone
	case "SHAPE_DEFINITION_REPRESENTATION":
		return tagShapeDefinition
	case "SHAPE_REPRESENTATION_RELATIONSHIP", "REPRESENTATION_RELATIONSHIP_WITH_TRANSFORMATION":
		return tagRelationship
	case "NEXT_ASSEMBLY_USAGE_OCCURRENCE":
		return tagUsage
	case "CONTEXT_DEPENDENT_SHAPE_REPRESENTATION":
		return tagUsageShape
	case "MANIFOLD_SOLID_BREP", "BREP_WITH_VOIDS", "FACETED_BREP":
		return tagSolid
	case "GLOBAL_UNIT_ASSIGNED_CONTEXT":
		return tagContext
	case "APPLIED_EXTERNAL_IDENTIFICATION_ASSIGNMENT", "DOCUMENT_FILE":
		return tagExternal
	case "DIMENSIONAL_SIZE", "DIMENSIONAL_LOCATION", "ANGULAR_SIZE", "ANGULAR_LOCATION", "DATUM", "DRAUGHTING_CALLOUT",
		"TESSELLATED_ANNOTATION_OCCURRENCE", "ANNOTATION_PLANE", "DIMENSIONAL_CHARACTERISTIC_REPRESENTATION":
		return tagPMI
	}
	if bytes.HasSuffix(name, []byte("SHAPE_REPRESENTATION")) {
		return tagRepresentation
	}
	if bytes.HasSuffix(name, []byte("_TOLERANCE")) {
		return tagPMI
	}
	return tagNone
}

// strayQuote stands, in a cleaned string, for an apostrophe that the exporter did not double.
const strayQuote = 0x01

// ordinary marks the bytes that a statement keeps unchanged.
var ordinary = func() (table [256]bool) {
	for c := '!'; c <= '~'; c++ {
		table[c] = !strings.ContainsRune("'();/=", c) && (c < 'a' || c > 'z')
	}
	return table
}()

// scanner cleans statements. It writes behind where it reads, in the same bytes.
type scanner struct {
	data          []byte
	read, written int
	line, nesting int
	// searched is how far the end of a string has been looked for past comments, in vain.
	searched int
}

// statement is one cleaned statement, without its semicolon.
type statement struct {
	from, to, line int
	fault          string
}

// newline counts the line ending at i: LF, CR LF or a lone CR.
func (s *scanner) newline(i int) {
	if s.data[i] == '\n' || i+1 == len(s.data) || s.data[i+1] != '\n' {
		s.line++
	}
}

// next cleans the next statement, and reports whether there was a whole one.
func (s *scanner) next() (st statement, ok bool) {
	data, r, w := s.data, s.read, s.written
	st.from = w
	depth, equals := 0, 0
	for r < len(data) {
		c := data[r]
		if ordinary[c] {
			if w == st.from {
				st.line = s.line
			}
			for ordinary[c] {
				data[w] = c
				if r, w = r+1, w+1; r == len(data) {
					return st, false
				}
				c = data[r]
			}
		}
		switch r++; {
		case c == '(':
			if depth++; depth > s.nesting {
				st.fault = fmt.Sprintf("its parentheses nest deeper than the limit of %d", s.nesting)
			}
		case c == ')':
			if depth--; depth < 0 {
				st.fault = "it closes more parentheses than it opens"
			}
		case c == '=':
			if equals++; equals > 1 {
				st.fault = "it runs into the next record; a semicolon or a quote is missing"
			}
		case c == ';':
			if depth > 0 && st.fault == "" {
				st.fault = "it leaves a parenthesis open"
			}
			s.read, s.written, st.to = r, w, w
			return st, true
		case c == '\'':
			r, w = s.quoted(r, w)
			continue
		case c <= ' ' || c == '/' && r < len(data) && data[r] == '*':
			var broken bool
			r, broken = s.blank(r - 1)
			// Exporters break lines anywhere, but a space inside a word or number is damage.
			if !broken && w > st.from && r < len(data) && wordy(data[w-1]) && wordy(data[r]) {
				st.fault = "a space splits a name or a number"
			}
			continue
		case c >= 'a' && c <= 'z':
			if c -= 'a' - 'A'; w == st.from {
				st.line = s.line
			}
		case c == 0xc2 && r < len(data) && data[r] == 0xa0:
			r++
			continue
		}
		data[w] = c
		w++
	}
	return st, false
}

func wordy(c byte) bool { return c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' }

// blank skips white space and comments, and reports whether it passed a line ending.
func (s *scanner) blank(r int) (next int, broken bool) {
	data, before := s.data, s.line
	for comment := false; r < len(data); r++ {
		switch c := data[r]; {
		case c == '\n' || c == '\r':
			s.newline(r)
		case comment:
			if c == '*' && r+1 < len(data) && data[r+1] == '/' {
				comment, r = false, r+1
			}
		case c == '/' && r+1 < len(data) && data[r+1] == '*':
			comment, r = true, r+1
		case c > ' ':
			return r, s.line != before
		}
	}
	return r, true
}

// opensComment reports whether a comment is the first thing after any white space at r.
func (s *scanner) opensComment(r int) bool {
	for r < len(s.data) && s.data[r] <= ' ' {
		r++
	}
	return bytes.HasPrefix(s.data[r:], []byte("/*"))
}

// quoted copies a string whose opening quote has been read, without its line endings.
func (s *scanner) quoted(r, w int) (int, int) {
	data := s.data
	data[w] = '\''
	for w++; r < len(data); r++ {
		c := data[r]
		if c == '\n' || c == '\r' {
			s.newline(r)
			continue
		}
		if c == '\'' {
			line := s.line
			after, broken := r+1, false
			if r >= s.searched || !s.opensComment(after) {
				after, broken = s.blank(after)
			}
			switch {
			case after < len(data) && data[after] == '\'' && (after == r+1 || broken):
				c, r = strayQuote, after
			case after == len(data) || data[after] == ',' || data[after] == ')' || data[after] == ';':
				data[w] = c
				return after, w + 1
			default:
				c, s.line, s.searched = strayQuote, line, max(s.searched, after)
			}
		}
		data[w] = c
		w++
	}
	return r, w
}

// scan indexes the text, which it overwrites.
func scan(ctx context.Context, data []byte, limits Limits, progress func(float64)) (*file, error) {
	if int64(len(data)) > math.MaxUint32 {
		return nil, TooLarge(math.MaxUint32)
	}
	s := &scanner{data: data, line: 1, nesting: limits.Nesting}
	if err := s.begin(); err != nil {
		return nil, err
	}
	f := &file{text: data, limits: limits, records: make([]record, 0, min(bytes.Count(data, []byte("=")), len(data)/16))}
	inData, sawData := false, false
	for count := 1; ; count++ {
		if count%(1<<13) == 0 {
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			progress(float64(s.read) / float64(len(data)))
		}
		st, ok := s.next()
		if !ok && (inData || !sawData) {
			err := &Error{Line: s.line, Message: "the file ends in the middle of its data; it was cut short, so copy or export it again"}
			if len(f.records) > 0 {
				err.Message = fmt.Sprintf("the file ends after entity #%d, in the middle of its data; it was cut short, so copy or export it again", f.records[len(f.records)-1].id)
			}
			return nil, err
		}
		text := data[st.from:max(st.to, st.from)]
		switch {
		case !ok || string(text) == "END-"+signature:
			f.number()
			return f, nil
		case len(text) == 0:
		case text[0] == '#' && inData:
			f.add(st)
		case string(text) == "DATA" || bytes.HasPrefix(text, []byte("DATA(")):
			inData, sawData = true, true
		case string(text) == "ENDSEC":
			inData = false
		case inData:
			f.damaged(st.line, 0, "it is not a numbered entity")
		case text[0] == '#' && !sawData && st.fault == "":
			// A fault in the header swallowed the start of the data, and perhaps an entity with it.
			inData, sawData = true, true
			f.damaged(st.line, 0, "the data section has no start")
			f.add(st)
		case st.fault == "" && len(f.header) < 16:
			f.header = append(f.header, entity{file: f, line: st.line, text: text})
		}
	}
}

// begin reads the first statement, which says what the file is.
func (s *scanner) begin() error {
	start, _ := s.blank(0)
	if start == len(s.data) {
		return &Error{Message: "the file is empty; export the part again as STEP (AP203, AP214 or AP242)"}
	}
	head := string(s.data[start:min(start+24, len(s.data))])
	if s.read = start; strings.HasPrefix(strings.ToUpper(head), "ISO") {
		if st, ok := s.next(); ok && string(s.data[st.from:st.to]) == signature {
			return nil
		}
	}
	return &Error{Message: fmt.Sprintf("it is not a STEP file: it starts with %q and not with %q; export the part as STEP (AP203, AP214 or AP242)", head, signature+";")}
}

func (f *file) damaged(line, id int, fault string) {
	// Only the first few are ever shown, so the rest need no text.
	text := ""
	if len(f.damage) < 8 {
		text = (&Error{line, id, fault}).Error()
	}
	f.damage = append(f.damage, text)
}

// add records a statement of the form #id=NAME(...) or #id=(NAME(...)...).
func (f *file) add(st statement) {
	text := f.text[st.from:st.to]
	id, n := digits(text[1:])
	body := text[min(n+2, len(text)):]
	open := bytes.IndexByte(body, '(')
	if st.fault == "" && (id <= 0 || open < 0 || text[n+1] != '=' || text[len(text)-1] != ')') {
		st.fault = "it is not of the form #number=NAME(...)"
	}
	if st.fault != "" {
		f.damaged(st.line, max(id, 0), st.fault)
		return
	}
	index := int32(len(f.records))
	f.records = append(f.records, record{id, uint32(st.from + n + 2), uint32(st.to), uint32(st.line)})
	mark := func(name, _ []byte) bool {
		if t := tagOf(name); t != tagNone && (len(f.tagged[t]) == 0 || f.tagged[t][len(f.tagged[t])-1] != index) {
			f.tagged[t] = append(f.tagged[t], index)
		}
		return true
	}
	if open > 0 {
		mark(body[:open], nil)
	} else {
		eachPart(body, mark)
	}
}

// digits reads a leading decimal number, and its length. It gives -1 for none or a huge one.
func digits(text []byte) (value, n int) {
	for n < len(text) && text[n]-'0' <= 9 {
		value, n = 10*value+int(text[n]-'0'), n+1
	}
	if n == 0 || n > 18 {
		return -1, n
	}
	return value, n
}

// number builds the lookup from entity numbers to records.
func (f *file) number() {
	most := 0
	for _, r := range f.records {
		most = max(most, r.id)
	}
	f.dense, f.sparse = make([]int32, min(most+1, 12*len(f.records)+1024)), map[int]int32{}
	for i, r := range f.records {
		if first, ok := f.find(r.id); ok {
			if !bytes.Equal(first.text, f.text[r.from:r.to]) {
				f.damaged(int(r.line), r.id, fmt.Sprintf("line %d has already used this number", first.line))
			}
		} else if r.id < len(f.dense) {
			f.dense[r.id] = int32(i + 1)
		} else {
			f.sparse[r.id] = int32(i + 1)
		}
	}
}

func (f *file) find(id int) (entity, bool) {
	var index int32
	if id >= 0 && id < len(f.dense) {
		index = f.dense[id]
	} else {
		index = f.sparse[id]
	}
	if index == 0 {
		return entity{}, false
	}
	return f.at(index - 1), true
}

func (f *file) at(index int32) entity {
	r := &f.records[index]
	return entity{f, r.id, int(r.line), f.text[r.from:r.to]}
}

// all returns the entities with a tag, in the file's order.
func (f *file) all(t tag) (out []entity) {
	for _, index := range f.tagged[t] {
		if first, _ := f.find(f.records[index].id); &first.text[0] == &f.text[f.records[index].from] {
			out = append(out, first)
		}
	}
	return out
}
