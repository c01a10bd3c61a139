// Package parsing holds the kernels that turn serialized records into tensors: Example protos, CSV and raw bytes.
package parsing

import (
	"sync"

	"github.com/weft/weft/internal/kernels/table"
)

// Kernels returns the family's table.
var Kernels = sync.OnceValue(func() table.Table {
	t := table.New()
	t.Add("ParseExample", newParseExample)
	t.Add("ParseExampleV2", newParseExample)
	t.Add("ParseSingleExample", newParseExample)
	t.Add("ParseSequenceExample", newParseSequence)
	t.Add("ParseSequenceExampleV2", newParseSequence)
	t.Add("ParseSingleSequenceExample", newParseSequence)
	t.Add("DecodeJSONExample", table.Plain(decodeJSONExample))
	t.Add("DecodeCSV", newDecodeCSV)
	t.Add("DecodeRaw", newDecodeRaw)
	t.Add("DecodePaddedRaw", newDecodeRaw)
	t.Add("DecodeCompressed", newDecodeCompressed)
	t.Add("ParseTensor", table.Plain(parseTensor))
	t.Add("SerializeTensor", table.Plain(serializeTensor))
	addSummaries(t)
	return t
})
