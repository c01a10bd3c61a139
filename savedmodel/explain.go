package savedmodel

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/files"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/sniff"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

// This file says what something is when it is not the model that the user took it for.

// maxListed bounds the entries of a folder that are looked at.
const maxListed = 1024

func explainNamed(system files.System, name string) error {
	f, err := system.Open(name)
	if err != nil {
		return nil //nolint:nilerr // A file that cannot be read explains nothing.
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, sniff.HeadSize))
	return sniff.Foreign(path.Base(name), head)
}

// explainFile returns an error if a path of the machine is a file, where a folder was expected.
func explainFile(name string) error {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // Loading has its own error for these.
	}
	if base := filepath.Base(name); base == binaryFile || base == textFile {
		return invalid("this is one file of a SavedModel; load its folder, %s", filepath.Dir(name))
	}
	return cmp.Or(explainNamed(files.Host(), filepath.ToSlash(name)),
		invalid("this is a file, but a SavedModel is a folder with %s in it", binaryFile))
}

func list(system files.System, folder string) ([]string, error) {
	f, err := system.Open(folder)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var names []string
	if dir, ok := f.(fs.ReadDirFile); ok {
		entries, _ := dir.ReadDir(maxListed)
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	slices.Sort(names)
	return names, nil
}

// explainFolder says what a folder without a SavedModel has.
func explainFolder(system files.System, root string) error {
	names, err := list(system, root)
	if errors.Is(err, fs.ErrNotExist) {
		return status.Errorf(status.NotFound, "there is no such folder")
	}
	var models []string
	var other error
	for _, name := range names {
		switch inside := path.Join(root, name); path.Ext(name) {
		case ".keras", ".h5", ".hdf5", ".tflite":
			other = cmp.Or(other, explainNamed(system, inside))
		case ".meta":
			other = cmp.Or(other, invalid("%s belongs to a TensorFlow 1 checkpoint, which savedmodel.LoadMetaGraph loads", name))
		default:
			if children, _ := list(system, inside); slices.Contains(children, binaryFile) || slices.Contains(children, textFile) {
				models = append(models, name)
			}
		}
	}
	const missing = "there is no " + binaryFile + " or " + textFile
	switch {
	case len(models) > 0:
		if _, err := strconv.ParseUint(models[0], 10, 64); err == nil {
			return status.Errorf(status.NotFound, "%s; this is the parent of version folders, so load one of %q", missing, models)
		}
		return status.Errorf(status.NotFound, "%s, but the folders %q have one", missing, models)
	case other != nil:
		return status.Errorf(status.NotFound, "%s; %s", missing, other.Error())
	}
	return status.Errorf(status.NotFound, missing)
}

// explainPointers returns an error if a model's variables or assets were never fetched from Git LFS.
func explainPointers(system files.System, root string) error {
	for _, folder := range []string{path.Dir(variablePrefix), assetsFolder} {
		names, _ := list(system, path.Join(root, folder))
		for _, name := range names {
			if err := explainNamed(system, path.Join(root, folder, name)); errors.Is(err, status.FailedPrecondition) {
				return err
			}
		}
	}
	return nil
}

// explainRun adds the likely cause to the error of a call. A declared shape does not bind a call, as in TensorFlow, so
// it comes up only here.
func (m *Model) explainRun(s *Signature, feeds []*tensor.Dense, err error) error {
	if errors.Is(err, status.FailedPrecondition) || errors.Is(err, status.NotFound) {
		return cmp.Or(m.def.explainUnsaved(s), err)
	}
	if i := s.misfit(feeds); i >= 0 && errors.Is(err, status.InvalidArgument) {
		return status.Wrapf(err, "input %q of %q should be %v, but is %v", s.Inputs[i].Name, s.Key, s.Inputs[i].Spec, feeds[i].Spec())
	}
	return err
}

// explainUnsaved returns an error if a signature uses variables that loading gave no value. A TensorFlow 1 model may
// leave some for its caller to initialise, so there it is an error only if the whole checkpoint is missing.
func (d *definition) explainUnsaved(s *Signature) error {
	if d.meta.objects == nil && (d.checkpoint != "" || d.meta.def.GetSaverDef() == nil) {
		return nil
	}
	loading := []*graph.Operation{d.init}
	if restore, err := d.operation(d.meta.def.GetSaverDef().GetRestoreOpName()); err == nil && d.checkpoint != "" {
		loading = append(loading, restore)
	}
	saved := map[string]bool{}
	for _, op := range ancestors(loading, nil) {
		saved[variableName(op)] = true
	}
	var unsaved []string
	for _, op := range s.operations() {
		if isVariable(op) && !saved[variableName(op)] {
			unsaved = append(unsaved, op.Name())
		}
	}
	if len(unsaved) == 0 {
		return nil
	}
	slices.Sort(unsaved)
	cause := "tf.saved_model.save does this to a Keras 3 model, so save it with model.export(DIR)"
	if d.checkpoint == "" {
		cause = variablePrefix + ".index is missing, so copy the model's whole folder"
	}
	const shown = 3
	return status.Errorf(status.FailedPrecondition, "signature %q needs %d variables that were never saved, such as %s; %s",
		s.Key, len(unsaved), strings.Join(unsaved[:min(shown, len(unsaved))], ", "), cause)
}
