package savedmodel

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/weft/weft/status"
)

// folderMode is open to all, less the process's umask.
const folderMode = 0o777

// replaceFolder has fill write a hidden folder beside dir, which then takes dir's place.
func replaceFolder(dir string, fill func(draft string) error) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if target, err := filepath.EvalSymlinks(dir); err == nil {
		dir = target
	}
	entries, err := os.ReadDir(dir)
	replacing := err == nil
	if !replacing && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		switch entry.Name() {
		case binaryFile, textFile, assetsFolder, path.Dir(variablePrefix), "fingerprint.pb", "keras_metadata.pb":
		default:
			return status.Errorf(status.AlreadyExists, "the folder holds %s, which saving would lose", entry.Name())
		}
	}
	if len(entries) > 0 && !hasGraph(entries) {
		return status.Errorf(status.AlreadyExists, "the folder is neither empty nor a SavedModel")
	}
	draft := filepath.Join(filepath.Dir(dir), "."+filepath.Base(dir)+".draft-"+rand.Text())
	if err := os.MkdirAll(draft, folderMode); err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if err := fill(draft); err != nil {
		return err
	}
	if !replacing {
		return os.Rename(draft, dir)
	}
	if exchange(draft, dir) == nil {
		return nil
	}
	// A kill between these two renames leaves the old model whole, under this name.
	old := draft + ".old"
	if err := os.Rename(dir, old); err != nil {
		return err
	}
	if err := os.Rename(draft, dir); err != nil {
		return errors.Join(err, os.Rename(old, dir))
	}
	return os.RemoveAll(old)
}

func hasGraph(entries []fs.DirEntry) bool {
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == binaryFile || e.Name() == textFile })
}
