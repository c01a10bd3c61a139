package strings

import (
	"cmp"
	"regexp"
	"regexp/syntax"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/text"
	"github.com/weft/weft/kernel"
)

// matchCost is the time to match one byte, in nanoseconds.
const matchCost = 30

// compile reads RE2's syntax. If whole is set, the result matches only entire strings.
func compile(pattern string, whole bool) (*regexp.Regexp, error) {
	if whole {
		// Anchoring the printed form keeps an unbalanced ")" or an open \Q from reaching the anchors.
		parsed, err := syntax.Parse(pattern, syntax.Perl)
		if err != nil {
			return nil, args.Invalid("%w", err)
		}
		pattern = `\A(?:` + parsed.String() + `)\z`
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, args.Invalid("%w", err)
	}
	return re, nil
}

// lastPattern saves compiling a pattern that does not change from run to run.
type lastPattern struct {
	source string
	re     *regexp.Regexp
}

// patternInput compiles input 1.
func patternInput(c *kernel.Call, whole bool) (*regexp.Regexp, error) {
	source, err := args.Scalar[string](c.In(1), "pattern")
	last := kernel.Local[lastPattern](c)
	if err == nil && (last.re == nil || last.source != source) {
		last.source = source
		last.re, err = compile(source, whole)
	}
	return last.re, err
}

func regexFullMatch(c *kernel.Call) error {
	re, err := patternInput(c, true)
	if err != nil {
		return err
	}
	return matchAll(c, re)
}

func newStaticFullMatch(n *kernel.Node) (kernel.Func, error) {
	re, err := compile(n.String("pattern"), true)
	return func(c *kernel.Call) error { return matchAll(c, re) }, err
}

func matchAll(c *kernel.Call, re *regexp.Regexp) error {
	return mapStrings(c, matchCost, func(_ *worker, s string) (bool, error) { return re.MatchString(s), nil })
}

func newRegexReplace(n *kernel.Node) (kernel.Func, error) {
	global := n.Bool("replace_global")
	return func(c *kernel.Call) error {
		re, patternErr := patternInput(c, false)
		rewrite, err := args.Scalar[string](c.In(2), "rewrite")
		if err = cmp.Or(patternErr, err); err != nil {
			return err
		}
		return newReplacer(re, rewrite, global).run(c)
	}, nil
}

func newStaticReplace(n *kernel.Node) (kernel.Func, error) {
	re, err := compile(n.String("pattern"), false)
	if err != nil {
		return nil, err
	}
	return newReplacer(re, n.String("rewrite"), n.Bool("replace_global")).run, nil
}

// A replacer rewrites up to limit matches, or all if limit is negative.
type replacer struct {
	re     *regexp.Regexp
	pieces []piece
	limit  int
}

// A piece of a rewrite is some text, then a group of the match unless group is negative.
type piece struct {
	text  string
	group int
}

// newReplacer reads a rewrite, in which \0 to \9 are groups and \\ is a backslash. It has RE2's way with faults: a
// group that the pattern lacks stops all replacing, and so does an unknown escape, except that a global rewrite just
// ends there.
func newReplacer(re *regexp.Regexp, rewrite string, global bool) *replacer {
	r := &replacer{re: re, limit: 1}
	if global {
		r.limit = -1
	}
	start := 0
	for i := 0; i < len(rewrite); i++ {
		if rewrite[i] != '\\' {
			continue
		}
		var next byte
		if i+1 < len(rewrite) {
			next = rewrite[i+1]
		}
		switch group := int(next - '0'); {
		case next == '\\':
			r.pieces = append(r.pieces, piece{rewrite[start : i+1], -1})
		case group <= min(9, re.NumSubexp()):
			r.pieces = append(r.pieces, piece{rewrite[start:i], group})
		case group > 9 && global:
			rewrite = rewrite[:i]
			continue
		default:
			r.limit = 0
		}
		i++
		start = min(i+1, len(rewrite))
	}
	r.pieces = append(r.pieces, piece{rewrite[start:], -1})
	return r
}

func (r *replacer) run(c *kernel.Call) error { return mapStrings(c, matchCost, r.replace) }

func (r *replacer) replace(w *worker, s string) (_ string, err error) {
	// Package regexp lists the matches at once, and there may be one a byte.
	if r.limit < 0 {
		if err = budget.Admit(len(s), 40+16*r.re.NumSubexp()); err != nil {
			return "", err
		}
	}
	matches, end := r.re.FindAllStringSubmatchIndex(s, r.limit), 0
	if w.parts, err = text.Grow(w.parts[:0], len(matches)*(2*len(r.pieces)+1)+1); err != nil {
		return "", err
	}
	for _, match := range matches {
		w.parts, end = append(w.parts, s[end:match[0]]), match[1]
		for _, p := range r.pieces {
			if w.parts = append(w.parts, p.text); p.group >= 0 && match[2*p.group] >= 0 {
				w.parts = append(w.parts, s[match[2*p.group]:match[2*p.group+1]])
			}
		}
	}
	return w.Join(append(w.parts, s[end:]), "")
}
