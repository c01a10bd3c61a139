package parsing

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/kernels/args"
	"github.com/weft/weft/internal/text"
	"github.com/weft/weft/kernel"
	"github.com/weft/weft/proto/tfpb"
)

// decodeJSONExample turns Examples in protobuf's JSON form into their wire form. As in TensorFlow, features keep
// their order and numbers are not packed.
func decodeJSONExample(c *kernel.Call) error {
	out, err := kernel.Out[string](c, 0, c.In(0).Dims()...)
	if err != nil {
		return err
	}
	for i, s := range kernel.In[string](c, 0) {
		const growth = 32 // bounds the bytes of messages for each byte of JSON
		if err := cmp.Or(c.Err(), budget.Admit(len(s), growth)); err != nil {
			return err
		}
		if err := budget.Admit(len(s), jsonExpansion); err != nil {
			return err
		}
		if out[i], err = exampleFromJSON(text.Bytes(s)); err != nil {
			return args.Invalid("element %d is not an Example in JSON: %w", i, err)
		}
	}
	return nil
}

// jsonExpansion bounds the memory that decoding takes for each byte of JSON.
const jsonExpansion = 32

func exampleFromJSON(source []byte) (string, error) {
	var example tfpb.Example
	if err := protojson.Unmarshal(source, &example); err != nil || example.GetFeatures() == nil {
		return "", err
	}
	keys, err := featureOrder(source)
	var entries []byte
	for _, key := range keys {
		entry := appendField(nil, firstTag, text.Bytes(key))
		entry = appendField(entry, secondTag, encodeFeature(example.GetFeatures().GetFeature()[key]))
		entries = appendField(entries, firstTag, entry)
	}
	return text.String(appendField(nil, firstTag, entries)), err
}

// featureOrder lists the keys of a valid Example as they are written.
func featureOrder(source []byte) (keys []string, err error) {
	var example struct {
		Features struct{ Feature json.RawMessage }
	}
	if err = json.Unmarshal(source, &example); err != nil || len(example.Features.Feature) == 0 {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(example.Features.Feature))
	for _, err = decoder.Token(); err == nil && decoder.More(); err = decoder.Decode(new(json.RawMessage)) {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		keys = append(keys, fmt.Sprint(token))
	}
	return keys, err
}

func appendField(dst []byte, tag uint64, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendVarint(dst, tag), value)
}

func encodeFeature(f *tfpb.Feature) []byte {
	var list []byte
	switch {
	case f.GetBytesList() != nil:
		for _, v := range f.GetBytesList().GetValue() {
			list = appendField(list, firstTag, v)
		}
		return appendField(nil, bytesListTag, list)
	case f.GetFloatList() != nil:
		for _, v := range f.GetFloatList().GetValue() {
			list = protowire.AppendFixed32(protowire.AppendVarint(list, looseFloatTag), math.Float32bits(v))
		}
		return appendField(nil, floatListTag, list)
	case f.GetInt64List() != nil:
		for _, v := range f.GetInt64List().GetValue() {
			list = protowire.AppendVarint(protowire.AppendVarint(list, looseInt64Tag), uint64(v))
		}
		return appendField(nil, int64ListTag, list)
	}
	return nil
}
