package sniff

import (
	"fmt"
	"strings"
	"testing"
)

func TestForeign(t *testing.T) {
	for head, want := range map[string]string{
		"":                             "<nil>",
		"\n\x06\n\x01a\x12\x01b":       "<nil>",
		"version https://git-lfs":      "git lfs pull",
		"\x89HDF\r\n":                  "HDF5",
		"\x1c\x00\x00\x00TFL3":         "TensorFlow Lite",
		"\x1f\x8b\x08":                 "gzip",
		"PK\x03\x04 keras_version":     "Keras archive",
		"PK\x03\x04 archive/data.pkl":  "PyTorch",
		"PK\x03\x04 m/saved_model.pb ": "zip archive",
	} {
		if got := fmt.Sprint(Foreign("file", []byte(head))); !strings.Contains(got, want) {
			t.Errorf("Foreign(%q) = %s, want %s", head, got, want)
		}
	}
}
