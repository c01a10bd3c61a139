package lower

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/tensor"
)

func addText(t table) {
	t.add("StringConcat", func(n *node) *value { return n.in(0).binary("Add", n.in(1)) })
	t.add("RegexFullMatch", func(n *node) *value {
		return n.op("StaticRegexFullMatch", n.in(0), attrs{"pattern": n.text("pattern", "")})
	})
	t["StringSplit"] = stringSplit
	t.add("StringNormalizer", stringNormalizer)
	t.add("TfIdfVectorizer", tfIdf)
}

func stringSplit(n *node) []*value {
	x, delimiter := n.in(0), n.text("delimiter", "")
	texts := x.flat()
	if delimiter == "" {
		texts = n.op("StringStrip", texts)
	}
	sparse := n.ops("StringSplitV2", texts, delimiter, attrs{"maxsplit": n.int("maxsplit", -1)})
	rows, shape := sparse[0].take(1, n.integer(0)), sparse[2]
	parts := n.op("SparseToDense", sparse[0], shape, sparse[1], "").reshape(x.dims(), shape.at(1))
	return []*value{parts, n.op("UnsortedSegmentSum", n.op("OnesLike", rows), rows, x.total()).reshape(x.dims())}
}

func stringNormalizer(n *node) *value {
	x := n.inAtLeast(0, 1)
	words := x.flat()
	if stop := n.texts("stopwords"); len(stop) > 0 {
		pattern := strings.Join(each(stop, regexp.QuoteMeta), "|")
		if !n.flag("is_case_sensitive") {
			pattern = "(?i)" + pattern
		}
		words = words.take(0, n.op("Where", n.op("StaticRegexFullMatch", words, attrs{"pattern": pattern}).not()).flat())
	}
	switch n.choice("case_change_action", "NONE", "LOWER", "UPPER") {
	case "LOWER":
		words = n.op("StringLower", words, attrs{"encoding": "utf-8"})
	case "UPPER":
		words = n.op("StringUpper", words, attrs{"encoding": "utf-8"})
	}
	// If no word is left, there is one empty one.
	words = concat(0, words, n.constant(tensor.Vector(""))).slice(0, 0, words.dim(0).max(1))
	return words.unsqueeze(upTo(x.rank() - 1)...)
}

// indexIn returns the position of each element of x among keys, a vector without repeats, or their number if it is not
// there. Unique numbers values in the order in which it meets them, which makes it a hash table.
func (x *value) indexIn(keys *value) *value {
	numbers := x.b.ops("Unique", concat(0, keys, x.flat()), attrs{"out_idx": tensor.Int64})[1]
	return numbers.slice(0, keys.dim(0), end).min(keys.dim(0)).reshapeTo(x.sizes())
}

// gramSeparator joins the words of an n-gram into one key.
const gramSeparator = "\x00"

// grams returns the n-grams of the node's pool as keys, by length, and the column of each.
func (n *node) grams() (keys [][]string, columns [][]int) {
	pool, starts, indexes := n.texts("pool_strings"), n.ints("ngram_counts"), n.ints("ngram_indexes")
	if len(pool) == 0 {
		pool = each(n.ints("pool_int64s"), strconv.Itoa)
	}
	bounds := append(starts, len(pool))
	if !slices.IsSorted(bounds) || bounds[0] < 0 {
		invalid("ngram_counts must rise from 0 to at most the %d items of the pool", len(pool))
	}
	for i := range starts {
		var joined []string
		for gram := range slices.Chunk(pool[bounds[i]:bounds[i+1]], i+1) {
			joined = append(joined, strings.Join(gram, gramSeparator))
		}
		if len(joined) > len(indexes) {
			invalid("the pool has more n-grams than ngram_indexes")
		}
		keys, columns, indexes = append(keys, joined), append(columns, indexes[:len(joined)]), indexes[len(joined):]
	}
	return keys, columns
}

// tfIdf counts the n-grams of each row that are in the pool.
func tfIdf(n *node) *value {
	n.require("mode", "ngram_indexes")
	x, indexes := n.inAtLeast(0, 1), n.ints("ngram_indexes")
	width := checkSize("ngram_indexes", slices.Max(append(indexes, 0)), 0) + 1
	words := x.flatten(x.rank() - 1)
	if words.dtype() != tensor.String {
		words = n.op("AsString", words)
	}
	rows, length := words.dim(0), words.dim(1)
	counts := n.fill(n.vector(rows.mul(width)), n.lift(float32(0)))
	keys, columns := n.grams()
	for size := n.positive("min_gram_length"); size <= min(n.positive("max_gram_length"), len(keys)); size++ {
		strides := n.integer(n.size("max_skip_count", 0) + 1).min(length)
		if size == 1 {
			strides = n.integer(1)
		}
		pool, table := n.constant(tensor.Vector(keys[size-1]...)), n.integers(slices.Concat(columns[size-1], []int{-1}))
		counts = n.repeat(strides, []*value{counts}, func(skip *value, counts []*value) []*value {
			stride := skip.add(1)
			found := length.sub(stride.mul(size - 1)).max(0)
			parts := each(upTo(size), func(i int) *value { return words.slice(1, stride.mul(i), stride.mul(i).add(found)) })
			column := table.take(0, n.op("StringJoin", parts, attrs{"separator": gramSeparator}).indexIn(pool))
			cell := column.less(0).choose(-1, column.add(n.count(rows).mul(width).unsqueeze(1))).flat()
			return []*value{counts[0].add(n.op("UnsortedSegmentSum", n.op("OnesLike", cell).float32(), cell, rows.mul(width)))}
		})[0]
	}
	counts = counts.reshape(x.dims()[:x.rank()-1], width)
	mode := n.choice("mode", "TF", "IDF", "TFIDF")
	if mode == "IDF" {
		counts = counts.min(1)
	}
	if mode == "TF" || len(n.floats("weights")) == 0 {
		return counts
	}
	return counts.mul(n.fill(n.vector(width), counts.like(1)).put(n.integers(indexes), n.floatVector("weights")))
}
