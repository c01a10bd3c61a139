package db_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weft/weft/caffe2/db"
	"github.com/weft/weft/status"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write puts each letter of keys in one transaction.
func write(t *testing.T, kind, path string, mode db.Mode, keys string, commit bool) {
	t.Helper()
	d, err := db.Open(kind, path, mode)
	check(t, err)
	tx, err := d.Begin()
	check(t, err)
	for _, key := range keys {
		check(t, tx.Put(string(key), make([]byte, 5000)))
	}
	if commit {
		check(t, tx.Commit())
	} else {
		check(t, tx.Rollback())
	}
	check(t, d.Close())
}

func keysOf(kind, path string) (keys string, err error) {
	d, err := db.Open(kind, path, db.Read)
	if err != nil {
		return "", err
	}
	defer d.Close()
	for r, err := range db.Records(d) {
		if err != nil {
			return keys, err
		}
		keys += r.Key
	}
	return keys, nil
}

func TestModes(t *testing.T) {
	for _, kind := range []string{"minidb", "bbolt"} {
		path := filepath.Join(t.TempDir(), "db")
		if _, err := keysOf(kind, path); !errors.Is(err, status.NotFound) {
			t.Errorf("%s: reading a missing database: %v", kind, err)
		}
		for _, c := range []struct {
			mode   db.Mode
			keys   string
			commit bool
			want   string
		}{
			{db.Write, "ab", true, "ab"}, {db.Write, "xy", false, "ab"}, {db.Write, "c", true, "abc"},
			{db.New, "xy", false, "abc"}, {db.New, "z", true, "z"},
		} {
			write(t, kind, path, c.mode, c.keys, c.commit)
			if got, err := keysOf(kind, path); got != c.want || err != nil {
				t.Errorf("%s after %+v: got %q, %v", kind, c, got, err)
			}
		}
	}
}

func TestCursors(t *testing.T) {
	for _, kind := range []string{"minidb", "bbolt"} {
		path := filepath.Join(t.TempDir(), "db")
		write(t, kind, path, db.New, "ace", true)
		d, err := db.Open(kind, path, db.Read)
		check(t, err)
		if _, err := d.Begin(); !errors.Is(err, status.FailedPrecondition) {
			t.Errorf("%s: writing to a database that is open for reading: %v", kind, err)
		}
		c, err := d.NewCursor()
		check(t, err)
		var got []string
		for _, move := range []func() error{
			func() error { return c.Seek("b") }, func() error { return nil }, c.Rewind, func() error { return c.Seek("f") },
		} {
			check(t, move())
			r, err := c.Next()
			got = append(got, fmt.Sprint(r.Key, errors.Is(err, io.EOF)))
		}
		if diff := cmp.Diff([]string{"cfalse", "efalse", "afalse", "true"}, got); diff != "" {
			t.Errorf("%s: %s", kind, diff)
		}
		check(t, errors.Join(c.Close(), d.Close()))
	}
}

func TestDamagedFiles(t *testing.T) {
	for _, kind := range []string{"minidb", "bbolt"} {
		path := filepath.Join(t.TempDir(), "db")
		write(t, kind, path, db.New, "abc", true)
		for _, size := range []int64{15000, 9000, 3} {
			check(t, os.Truncate(path, size))
			if keys, err := keysOf(kind, path); err == nil {
				t.Errorf("%s cut to %d bytes: read %q", kind, size, keys)
			}
		}
	}
}

func TestRegistry(t *testing.T) {
	refuse := func(*os.Root, string, db.Mode) (db.DB, error) { return nil, status.Aborted }
	if err := db.Register("MiniDB", refuse); !errors.Is(err, status.AlreadyExists) {
		t.Errorf("registering a kind again: %v", err)
	}
	kind := t.TempDir()
	if _, err := db.Open(kind, "db", db.Read); !errors.Is(err, status.NotFound) {
		t.Errorf("an unknown kind: %v", err)
	}
	check(t, db.Register(kind, refuse))
	if _, err := db.Open(kind, "db", db.Read); !errors.Is(err, status.Aborted) {
		t.Errorf("a registered kind: %v", err)
	}
}

func ExampleRecords() {
	d, err := db.Open("minidb", "../testdata/files/blobs.minidb", db.Read)
	if err != nil {
		log.Fatal(err)
	}
	defer d.Close()
	count := 0
	for _, err := range db.Records(d) {
		if err != nil {
			fmt.Println(err)
		}
		count++
	}
	fmt.Println(count, "records")
	// Output: 24 records
}
