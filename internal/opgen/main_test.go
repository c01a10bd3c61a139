package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestCommittedFilesAreCurrent(t *testing.T) {
	for _, d := range []dialect{native(), binding()} {
		files, err := generate(d)
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range files {
			got, err := os.ReadFile(filepath.Join("..", "..", d.dir, name))
			if err != nil || !bytes.Equal(got, want) {
				t.Errorf("%s/%s is out of date (%v); run go generate ./%[1]s", d.dir, name, err)
			}
		}
	}
}
