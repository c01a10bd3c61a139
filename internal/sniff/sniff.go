// Package sniff recognises the files that people take for models that Weft reads, and says what to do with each.
package sniff

import (
	"bytes"
	"path"

	"github.com/weft/weft/status"
)

// HeadSize is enough of a file to tell its format.
const HeadSize = 512

const exportAdvice = `in Python, keras.models.load_model(FILE).export(DIR) writes a SavedModel`

// Foreign returns an error if data begins a file of a known format that holds no graph. A Git LFS pointer is
// FailedPrecondition, and any other InvalidArgument.
func Foreign(name string, data []byte) error {
	invalid := func(what string) error { return status.Errorf(status.InvalidArgument, "%s is %s", name, what) }
	head := data[:min(len(data), HeadSize)]
	switch {
	case bytes.HasPrefix(head, []byte("version https://git-lfs")):
		return status.Errorf(status.FailedPrecondition, "%s is a Git LFS pointer, not the file itself; run git lfs pull", name)
	case bytes.HasPrefix(head, []byte("\x89HDF\r\n")):
		return invalid("a Keras HDF5 file, which holds no graph; " + exportAdvice)
	case len(head) >= 8 && string(head[4:8]) == "TFL3":
		return invalid("a TensorFlow Lite model; use the SavedModel that it was converted from")
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return invalid("compressed with gzip; unpack it")
	case !bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return nil
	case path.Ext(name) == ".keras" || bytes.Contains(head, []byte("keras_version")):
		return invalid("a Keras archive, which holds no graph; " + exportAdvice)
	case bytes.Contains(head, []byte("/data.pkl")):
		return invalid("a PyTorch file; torch.onnx.export writes one that Weft reads")
	}
	return invalid("a zip archive; unpack it, or give savedmodel.Load a zip.Reader")
}
