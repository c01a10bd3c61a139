package funcdef

import (
	"crypto/sha256"
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/weft/weft/proto/tfpb"
)

// namer hands out the names of a function's arguments, results and operations, which share one namespace. It maps each
// name that is taken to the next suffix to try for it.
type namer map[string]int

func (taken namer) unique(name string) string {
	next := name
	for {
		if _, used := taken[next]; !used {
			taken[next] = 0
			return next
		}
		next = name + "_" + strconv.Itoa(taken[name])
		taken[name]++
	}
}

// argName makes an operation's name fit for an argument: lower-case letters, digits and underscores, a letter first.
func argName(name string) string {
	text := []byte(name)
	for i, c := range text {
		switch {
		case c >= 'A' && c <= 'Z':
			text[i] += 'a' - 'A'
		case (c < 'a' || c > 'z') && (c < '0' || c > '9'):
			text[i] = '_'
		}
	}
	if name = strings.TrimLeft(string(text), "_0123456789"); name == "" {
		return "unknown"
	}
	return name
}

// hash returns 11 letters and digits that depend on everything in fn.
func hash(fn *tfpb.FunctionDef) (string, error) {
	data, err := Marshal(fn)
	sum := sha256.Sum256(data)
	return strings.NewReplacer("-", "a", "_", "A").Replace(base64.RawURLEncoding.EncodeToString(sum[:8])), err
}
