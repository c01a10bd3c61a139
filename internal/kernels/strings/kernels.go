// Package strings holds the kernels that format, join, split, match and hash strings, and those for Unicode.
package strings

import (
	"sync"

	"github.com/weft/weft/internal/kernels/table"
	"github.com/weft/weft/tensor"
)

// Kernels returns the family's table.
var Kernels = sync.OnceValue(func() table.Table {
	t := table.New()
	t.Add("AsString", newAsString)
	t.Add("StringFormat", newStringFormat)
	t.Where("out_type", tensor.Float32).Add("StringToNumber", table.Plain(toNumber[float32]))
	t.Where("out_type", tensor.Float64).Add("StringToNumber", table.Plain(toNumber[float64]))
	t.Where("out_type", tensor.Int32).Add("StringToNumber", table.Plain(toNumber[int32]))
	t.Where("out_type", tensor.Int64).Add("StringToNumber", table.Plain(toNumber[int64]))
	t.Where("out_type", tensor.Uint32).Add("StringToNumber", table.Plain(toNumber[uint32]))
	t.Where("out_type", tensor.Uint64).Add("StringToNumber", table.Plain(toNumber[uint64]))

	t.Add("StringJoin", newStringJoin)
	t.Add("ReduceJoin", newReduceJoin)
	t.Add("UnsortedSegmentJoin", newSegmentJoin)
	t.Add("StringNGrams", newNGrams)
	t.Add("StringSplit", newSplit)
	t.Add("StringSplitV2", newSplitV2)
	t.Add("Substr", newSubstr)

	t.Add("StringLength", newLength)
	t.Add("StringLower", newChangeCase)
	t.Add("StringUpper", newChangeCase)
	t.Add("StringStrip", table.Plain(strip))
	t.Add("EncodeBase64", newEncodeBase64)
	t.Add("DecodeBase64", table.Plain(decodeBase64))

	t.Add("RegexFullMatch", table.Plain(regexFullMatch))
	t.Add("StaticRegexFullMatch", newStaticFullMatch)
	t.Add("RegexReplace", newRegexReplace)
	t.Add("StaticRegexReplace", newStaticReplace)

	t.Add("StringToHashBucket", newHashBucket)
	t.Add("StringToHashBucketFast", newHashBucket)
	t.Add("StringToHashBucketStrong", newHashBucket)

	t.Add("UnicodeDecode", newUnicodeDecode)
	t.Add("UnicodeDecodeWithOffsets", newUnicodeDecode)
	t.Add("UnicodeEncode", newUnicodeEncode)
	t.Add("UnicodeTranscode", newUnicodeTranscode)
	t.Add("UnicodeScript", table.Plain(unicodeScript))
	return t
})
