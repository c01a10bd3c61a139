package files_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/files"
	"github.com/weft/weft/status"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// read returns a file's contents, or the code of the error.
func read(system files.System, name string) string {
	data, err := files.ReadFile(system, name)
	if err != nil {
		return status.CodeOf(err).String()
	}
	return string(data)
}

func TestDirKeepsNamesInside(t *testing.T) {
	outer := filepath.ToSlash(t.TempDir())
	root := outer + "/root"
	for name, text := range map[string]string{"/root/sub/a": "inside", "/secret": "outside", "/root2/a": "outside"} {
		must(t, files.WriteFile(files.Host(), outer+name, []byte(text)))
	}
	for link, target := range map[string]string{"near": "sub/a", "up": "..", "absolute": outer + "/secret"} {
		if err := os.Symlink(target, root+"/"+link); err != nil {
			t.Skip("cannot make links:", err)
		}
	}
	dir := files.Dir(root)
	for name, want := range map[string]string{
		"sub/a": "inside", root + "/sub/a": "inside", "sub/../sub/a": "inside", "near": "inside",
		"missing": "NotFound", "sub": "FailedPrecondition",
	} {
		if got := read(dir, name); got != want {
			t.Errorf("reading %s gave %s, want %s", name, got, want)
		}
	}
	for _, name := range []string{"../secret", outer + "/secret", outer + "/root2/a", root + "/../secret", "up/secret"} {
		_, openErr := dir.Open(name)
		_, createErr := dir.Create(name)
		errs := []error{openErr, createErr, dir.Remove(name), dir.MkdirAll(name + "/d"), dir.Rename(name, "b"), dir.Rename("sub/a", name)}
		for i, err := range errs {
			if !errors.Is(err, fs.ErrPermission) {
				t.Errorf("operation %d on %s: got %v, want a refusal", i, name, err)
			}
		}
	}
	if got := read(dir, "absolute") + " " + read(files.Host(), outer+"/secret"); got != "PermissionDenied outside" {
		t.Errorf("the link out and its target read as %s", got)
	}
}

func TestRoutesAndMounts(t *testing.T) {
	holding := func(text string) fs.FS { return fstest.MapFS{"a": {Data: []byte(text)}} }
	scratch := files.Dir(t.TempDir())
	system := files.Routes{
		"/m":     files.Mount("/m", holding("outer")),
		"/m/in":  files.Mount("/m/in", holding("inner")),
		"mem://": files.Mount("mem://bucket", holding("scheme")),
		"":       scratch,
	}
	must(t, files.WriteFile(system, "a", []byte("default")))
	for name, want := range map[string]string{
		"/m/a": "outer", "/m/in/a": "inner", "/m/in/../a": "outer", "mem://bucket/a": "scheme", "a": "default",
		"/m/b": "NotFound", "/m2/a": "PermissionDenied", "/m/../a": "PermissionDenied", "mem://other/a": "PermissionDenied",
	} {
		if got := read(system, name); got != want {
			t.Errorf("reading %s gave %s, want %s", name, got, want)
		}
	}
	for name, err := range map[string]error{
		"write to a mount": files.WriteFile(system, "/m/b", nil),
		"rename across":    system.Rename("a", "/m/b"),
		"read-only view":   files.ReadOnly(scratch).Remove("a"),
		"no route":         files.Routes{}.MkdirAll("d"),
	} {
		if !errors.Is(err, fs.ErrPermission) {
			t.Errorf("%s: got %v, want a refusal", name, err)
		}
	}
}

func TestGlob(t *testing.T) {
	system := files.Mount("mem://m", fstest.MapFS{"a/x1": {}, "a/x2": {}, "a/y": {}, "b/x3": {}, "c": {}})
	for pattern, want := range map[string][]string{
		"mem://m/*/x?":   {"mem://m/a/x1", "mem://m/a/x2", "mem://m/b/x3"},
		"mem://m/a/[^x]": {"mem://m/a/y"},
		"mem://m/c":      {"mem://m/c"},
		"mem://m/d/*":    nil,
	} {
		got, err := files.Glob(system, pattern)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v %s", pattern, err, diff)
		}
	}
	for pattern, want := range map[string]status.Code{"mem://m/[": status.InvalidArgument, "elsewhere/*": status.PermissionDenied} {
		if _, err := files.Glob(system, pattern); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", pattern, err, want)
		}
	}
}

func TestDraftReplacesOnlyOnCommit(t *testing.T) {
	dir := files.Dir(t.TempDir())
	must(t, files.WriteFile(dir, "d/f", []byte("old")))
	for _, want := range []string{"old", "new"} {
		d, err := files.NewDraft(dir, "d/f")
		must(t, err)
		_, err = d.Write([]byte("new"))
		must(t, err)
		if want == "new" {
			must(t, d.Commit())
		}
		must(t, d.Close())
		if names, _ := files.Glob(dir, "d/*"); len(names) != 1 || read(dir, "d/f") != want {
			t.Errorf("the folder has %v and the file %q, want just the file with %q", names, read(dir, "d/f"), want)
		}
	}
}

func ExampleMount() {
	system := files.Mount("/model", fstest.MapFS{"assets/vocabulary": {Data: []byte("warp weft")}})
	words, _ := files.ReadFile(system, "/model/assets/vocabulary")
	_, err := files.ReadFile(system, "/model/../other")
	fmt.Printf("%s\n%v\n", words, err)
	// Output:
	// warp weft
	// open /model/../other: permission denied: it is outside /model
}
