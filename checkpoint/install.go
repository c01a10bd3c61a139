package checkpoint

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/weft/weft/files"
)

// A bundle is several files, and a file system can replace only one at a time. So each new file first takes its name
// with this suffix, the index last. From that moment the new bundle is the checkpoint: readers prefer a pending index
// and, with it, the pending shards that are left. The files then lose the suffix, again the index last.
const pending = ".pending"

// installing keeps this process's writers from mixing their files.
var installing sync.Mutex

// A stager puts a complete shard under the given name.
type stager func(name string) error

// install makes a bundle the checkpoint at prefix. Wherever it stops, the old bundle or the new one can be read.
func install(system files.System, prefix string, x *index, shards ...stager) error {
	x.header.NumShards = int32(len(shards))
	draft, err := x.draft(system, indexName(prefix)+pending)
	if err != nil {
		return err
	}
	defer draft.Close()
	installing.Lock()
	defer installing.Unlock()
	if err := settle(system, prefix); err != nil {
		return err
	}
	for i, stage := range shards {
		if err := stage(shardName(prefix, int32(i), x.header.NumShards) + pending); err != nil {
			return err
		}
	}
	if err := draft.Commit(); err != nil {
		return err
	}
	return promote(system, prefix, x.header.NumShards)
}

// settle finishes an installation that was cut short, or drops one that TensorFlow has since overwritten.
func settle(system files.System, prefix string) error {
	if _, exists := modified(system, indexName(prefix)+pending); !exists {
		return nil
	}
	x, err := readIndex(system, prefix)
	if err != nil || !x.pending {
		return system.Remove(indexName(prefix) + pending)
	}
	return promote(system, prefix, x.header.GetNumShards())
}

// promote takes the suffix off the files that still have it.
func promote(system files.System, prefix string, shards int32) error {
	for i := range shards {
		name := shardName(prefix, i, shards)
		err := system.Rename(name+pending, name)
		if _, done := modified(system, name); err != nil && (!done || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
	}
	return system.Rename(indexName(prefix)+pending, indexName(prefix))
}

// hasPendingIndex reports whether the checkpoint at prefix is the one that its pending index describes.
func hasPendingIndex(system files.System, prefix string) bool {
	staged, exists := modified(system, indexName(prefix)+pending)
	if !exists {
		return false
	}
	settled, _ := modified(system, indexName(prefix))
	return !settled.After(staged)
}

// shardFile returns the file that holds one of x's shards.
func (x *index) shardFile(system files.System, prefix string, shard int32) string {
	name := shardName(prefix, shard, x.header.GetNumShards())
	if x.pending {
		if _, exists := modified(system, name+pending); exists {
			return name + pending
		}
	}
	return name
}

// modified returns when a file was last written, if the system says, and whether it can be opened.
func modified(system files.System, name string) (when time.Time, exists bool) {
	f, err := system.Open(name)
	if err != nil {
		return when, false
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil {
		when = info.ModTime()
	}
	return when, true
}

func moveShard(system files.System, from string) stager {
	return func(name string) error { return system.Rename(from, name) }
}

func copyShard(system files.System, from string) stager {
	return func(name string) error {
		f, err := system.Open(from)
		if err != nil {
			return err
		}
		defer f.Close()
		draft, err := files.NewDraft(system, name)
		if err != nil {
			return err
		}
		if _, err := io.Copy(draft, f); err != nil {
			return cmp.Or(err, draft.Close())
		}
		return draft.Commit()
	}
}
