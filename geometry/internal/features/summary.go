package features

import (
	"cmp"
	"strconv"
)

// Group is like features, told as one line.
type Group struct {
	// Text reads as on a drawing: "4 x Ø6.6 through, on a Ø60 bolt circle, from +Z".
	Text string
	// Records are the indices of its members, and Pattern is the id of their pattern, if they have one.
	Records []int
	Pattern string
}

// Groups tells the records of one family, or with "" of all, in as few lines as
// will do. A pattern and a countersink are told with their holes.
func (r *Recognition) Groups(family string) (groups []Group) {
	patterns := map[string]string{}
	for i := range r.Records {
		if r.Records[i].Family == holePatterns {
			patterns[r.Records[i].ID] = ", " + r.Records[i].Label
		}
	}
	index := map[[2]string]int{}
	for i := range r.Records {
		record := &r.Records[i]
		told := record.Family == holePatterns || record.Family == countersinks && record.Parameters["drill_diameter"] != 0.0
		if record.Family != cmp.Or(family, record.Family) || family == "" && told {
			continue
		}
		text := record.Label + patterns[record.Pattern]
		if record.Family == holePatterns {
			text = Number(record.Sizes[0].Value) + " holes " + text
		}
		if record.From.Norm2() > 0 {
			text += ", from " + Direction(record.From)
		}
		if !record.Proved {
			text += " (unproved)"
		}
		k, seen := index[[2]string{text, record.Pattern}]
		if !seen {
			k, index[[2]string{text, record.Pattern}] = len(groups), len(groups)
			groups = append(groups, Group{Text: text, Pattern: record.Pattern})
		}
		groups[k].Records = append(groups[k].Records, i)
	}
	for i := range groups {
		groups[i].Text = strconv.Itoa(len(groups[i].Records)) + " x " + groups[i].Text
	}
	return groups
}
