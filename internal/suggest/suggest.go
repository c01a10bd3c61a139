// Package suggest finds the names that someone who mistyped one may have meant.
package suggest

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	maxSuggestions = 3
	// maxNameLength and maxWork bound the cost of a search, which is quadratic in the length of a name.
	maxNameLength = 256
	maxWork       = 1 << 26
	// minPart is the length from which a name counts as near any candidate that contains it.
	minPart = 3
)

// Near returns up to three candidates that resemble name, nearest first. Case is ignored.
func Near(name string, candidates iter.Seq[string]) []string {
	if name == "" || len(name) > maxNameLength {
		return nil
	}
	type match struct {
		name     string
		distance int
	}
	var best []match
	want := strings.ToLower(name)
	limit := min((len(want)+2)/3, 8) // From four letters on, that allows a swapped pair.
	work := 0
	for candidate := range candidates {
		if candidate == name || len(candidate) > maxNameLength {
			continue
		}
		have := strings.ToLower(candidate)
		extra := len(have) - len(want)
		distance := limit + 1
		if max(extra, -extra) <= limit && work < maxWork {
			work += len(have) * len(want)
			distance = levenshtein.ComputeDistance(want, have)
		}
		if distance > limit {
			if !isPart(want, have) {
				continue
			}
			distance = limit + extra
		}
		best = append(best, match{candidate, distance})
		slices.SortFunc(best, func(a, b match) int {
			return cmp.Or(cmp.Compare(a.distance, b.distance), cmp.Compare(a.name, b.name))
		})
		best = slices.Compact(best)
		best = best[:min(len(best), maxSuggestions)]
	}
	var names []string
	for _, m := range best {
		names = append(names, m.name)
	}
	return names
}

func isPart(part, whole string) bool {
	return len(part) >= minPart && strings.Contains(whole, part) || strings.HasSuffix(whole, "/"+part)
}

// Hint returns the end of an error message, such as `; did you mean "a" or "b"?`, or "" if nothing is near name.
func Hint(name string, candidates iter.Seq[string]) string {
	near := Near(name, candidates)
	if len(near) == 0 {
		return ""
	}
	for i, s := range near {
		near[i] = strconv.Quote(s)
	}
	last := len(near) - 1
	if last == 0 {
		return "; did you mean " + near[0] + "?"
	}
	return "; did you mean " + strings.Join(near[:last], ", ") + " or " + near[last] + "?"
}
