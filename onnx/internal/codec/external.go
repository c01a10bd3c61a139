package codec

import (
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/proto/onnxpb"
	"github.com/weft/weft/status"
)

// An extent is a part of a file. Its length is -1 if none is stated.
type extent struct {
	name           string
	offset, length int64
}

func parseExtent(entries []*onnxpb.StringStringEntryProto) (e extent, err error) {
	e.length = -1
	for _, entry := range entries {
		switch key, text := entry.GetKey(), entry.GetValue(); key {
		case "location":
			e.name = text
		case "offset", "length":
			n, err := strconv.ParseUint(text, 10, 63)
			if err != nil {
				return e, invalid("the %s of external data is %q, not a number of bytes", key, text)
			}
			if key == "offset" {
				e.offset = int64(n)
			} else {
				e.length = int64(n)
			}
		}
	}
	if e.name == "" {
		return e, invalid("external data has no location")
	}
	clean := path.Clean(strings.ReplaceAll(e.name, `\`, "/"))
	if !fs.ValidPath(clean) {
		return e, status.Errorf(status.PermissionDenied, "external data at %q is outside the model's folder", e.name)
	}
	e.name = clean
	return e, nil
}

// readExternal reads count elements of size bytes from the file in folder that entries name.
func readExternal(folder fs.FS, entries []*onnxpb.StringStringEntryProto, count, size int) ([]byte, error) {
	e, err := parseExtent(entries)
	if err != nil {
		return nil, err
	}
	if folder == nil {
		return nil, status.Errorf(status.FailedPrecondition,
			"its data is in the file %q; load the model from its folder, or give one with WithExternalData", e.name)
	}
	info, err := fs.Stat(folder, e.name) // before opening, which for a pipe may never return
	switch {
	case err != nil:
		return nil, status.Wrapf(status.Convert(err), "external data")
	case !info.Mode().IsRegular():
		return nil, invalid("external data at %q is not a regular file", e.name)
	case e.offset > info.Size() || int64(count) > (info.Size()-e.offset)/int64(size):
		return nil, invalid("%q has %d bytes, too few for %d elements from byte %d", e.name, info.Size(), count, e.offset)
	case e.length > 0 && e.length != int64(count*size):
		return nil, invalid("external data has the length %d, but the tensor takes %d bytes", e.length, count*size)
	}
	if err := budget.Admit(count, size); err != nil {
		return nil, err
	}
	data := make([]byte, count*size)
	return data, status.Wrapf(status.Convert(readAt(folder, e, data)), "external data at %q", e.name)
}

func readAt(folder fs.FS, e extent, data []byte) error {
	f, err := folder.Open(e.name)
	if err != nil {
		return err
	}
	defer f.Close()
	if seeker, ok := f.(io.Seeker); ok {
		_, err = seeker.Seek(e.offset, io.SeekStart)
	} else {
		_, err = io.CopyN(io.Discard, f, e.offset)
	}
	if err == nil {
		_, err = io.ReadFull(f, data)
	}
	return err
}
