package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestCommittedFilesAreCurrent(t *testing.T) {
	files, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		got, err := os.ReadFile(filepath.Join("..", "..", "op", name))
		if err != nil || !bytes.Equal(got, want) {
			t.Errorf("op/%s is out of date (%v); run go generate ./op", name, err)
		}
	}
}
