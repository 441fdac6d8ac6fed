package document

import (
	"regexp"
	"strconv"
	"strings"
)

var sparkStep = regexp.MustCompile(`^(?:\.([^.\[]+)|\['([^']*)'\]|\[(\d+|\*)\])`)

// Select follows a path of Spark's, such as $.a[0]['b c'] or $.a[*].b. Several matches come as an array.
func (d Doc) Select(path string) (Doc, bool) {
	path, ok := strings.CutPrefix(path, "$")
	for ok && path != "" {
		step := sparkStep.FindStringSubmatch(path)
		if step == nil {
			return "", false
		}
		path = path[len(step[0]):]
		if step[3] == "*" {
			return d.selectEach("$" + path)
		}
		if i, err := strconv.Atoi(step[3]); err == nil {
			d, ok = d.Element(i)
		} else {
			d, ok = d.Field(step[1] + step[2])
		}
	}
	return d.Compact(false), ok
}

func (d Doc) selectEach(path string) (Doc, bool) {
	var matches []Member
	for m := range d.Members {
		if value, ok := m.Value.Select(path); ok && d.Kind() == Array {
			matches = append(matches, Member{Value: value})
		}
	}
	if len(matches) == 1 {
		return matches[0].Value, true
	}
	return build(Array, matches), matches != nil
}
