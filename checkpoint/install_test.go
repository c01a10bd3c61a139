package checkpoint_test

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/checkpoint"
	"github.com/weft/weft/files"
	"github.com/weft/weft/tensor"
)

// doomed is a file system that allows so many changes. After them it is a full disk, or the process has been killed.
type doomed struct {
	files.System
	left *int
}

var errDoomed = errors.New("no space left")

func (d doomed) change(f func() error) error {
	if *d.left--; *d.left < 0 {
		return errDoomed
	}
	return f()
}

func (d doomed) Rename(from, to string) error {
	return d.change(func() error { return d.System.Rename(from, to) })
}
func (d doomed) Remove(name string) error {
	return d.change(func() error { return d.System.Remove(name) })
}

func (d doomed) Create(name string) (w files.Writer, err error) {
	err = d.change(func() error { w, err = d.System.Create(name); return err })
	return doomedWriter{w, d}, err
}

type doomedWriter struct {
	files.Writer
	system doomed
}

func (w doomedWriter) Write(data []byte) (n int, err error) {
	err = w.system.change(func() error { n, err = w.Writer.Write(data); return err })
	return n, err
}

// Sync is skipped, as the test's files outlive no machine.
func (doomedWriter) Sync() error { return nil }

type values = map[string]*tensor.Dense

func TestAnInterruptedSaveLeavesTheOldCheckpointOrTheNew(t *testing.T) {
	// Each way to save also says what a checkpoint that held old then holds.
	for name, save := range map[string]func(s files.System, old values, key string) (values, error){
		"write": func(s files.System, _ values, key string) (values, error) {
			want := values{key: tensor.Scalar(key)}
			return want, checkpoint.Write(t.Context(), s, "m", want)
		},
		"merge": func(s files.System, _ values, key string) (values, error) {
			a, b := tensor.Scalar(key), tensor.Vector(key, key)
			return values{"a": a, "b": b}, errors.Join(
				checkpoint.Write(t.Context(), s, key+"0", values{"a": a}), checkpoint.Write(t.Context(), s, key+"1", values{"b": b}),
				checkpoint.Merge(t.Context(), s, "m", key+"0", key+"1"))
		},
		"extend": func(s files.System, old values, key string) (values, error) {
			want := values{key: tensor.Scalar(key)}
			err := errors.Join(checkpoint.Write(t.Context(), s, key, want), checkpoint.Merge(t.Context(), s, "m", "m", key))
			for name, value := range old {
				want[name] = value
			}
			return want, err
		},
	} {
		t.Run(name, func(t *testing.T) {
			// Each save starts from what the interruption of the one before it left.
			dir, plenty := files.Dir(t.TempDir()), 1000
			old := values{"first": tensor.Scalar(true)}
			must(t, checkpoint.Write(t.Context(), doomed{dir, &plenty}, "m", old))
			const rounds = 50
			for round := range rounds {
				left := round / 2
				if round == rounds-1 {
					left = plenty
				}
				want, saveErr := save(doomed{dir, &left}, old, fmt.Sprint("key", round, "."))
				got, err := readAll(t.Context(), dir, "m")
				if err != nil || !cmp.Equal(got, want) && (saveErr == nil || !cmp.Equal(got, old)) {
					t.Fatalf("round %d (%v): got %v, %v; want %v or %v", round, saveErr, got, err, old, want)
				}
				if old = got; round == rounds-1 {
					must(t, saveErr)
				}
			}
		})
	}
}

func TestAPendingIndexYieldsToALaterSave(t *testing.T) {
	path := t.TempDir()
	dir, want := files.Dir(path), values{"new": tensor.Scalar(true)}
	must(t, checkpoint.Write(t.Context(), dir, "old", values{"old": tensor.Scalar(false)}))
	must(t, checkpoint.Write(t.Context(), dir, "m", want))
	must(t, dir.Rename("old.index", "m.index.pending"))
	must(t, os.Chtimes(path+"/m.index.pending", time.Time{}, time.Now().Add(-time.Hour)))
	if got, err := readAll(t.Context(), dir, "m"); err != nil || !cmp.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}
