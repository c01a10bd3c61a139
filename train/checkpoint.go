package train

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/checkpoint"
	"github.com/weft/weft/files"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

const (
	checkpointStem = "ckpt-"
	// kept is how many checkpoints Save leaves in a folder.
	kept = 5
)

// Save writes every variable to the TensorFlow checkpoint "ckpt-STEP" in a folder, which it creates if need be, and
// returns that prefix. It deletes all but the last five that it wrote there. No training step should run meanwhile.
func (vs *Variables) Save(ctx context.Context, sess *session.Session, dir string) (prefix string, err error) {
	fetches := make([]graph.Tensor, len(vs.all))
	for i, v := range vs.all {
		fetches[i] = v.Value
	}
	values, err := sess.Run(ctx, nil, fetches)
	if err != nil {
		return "", err
	}
	named := map[string]*tensor.Dense{}
	for i, v := range vs.all {
		named[v.Name()] = values[i]
	}
	step, err := stepOf(named[vs.step.Name()])
	if err != nil {
		return "", err
	}
	dir, name := filepath.ToSlash(dir), checkpointStem+strconv.FormatInt(step, 10)
	if err := checkpoint.Write(ctx, files.Host(), path.Join(dir, name), named); err != nil {
		return "", err
	}
	return path.Join(dir, name), publish(files.Host(), dir, name)
}

// publish makes a checkpoint the folder's latest, and only then deletes old ones, so a crash leaves one to resume from.
func publish(system files.System, dir, name string) error {
	state, err := checkpoint.ReadState(system, dir)
	if err != nil && !errors.Is(err, status.NotFound) {
		return err
	}
	var names []string
	for _, prefix := range state.GetAllModelCheckpointPaths() {
		if old := path.Base(prefix); old != name && strings.HasPrefix(old, checkpointStem) && !slices.Contains(names, old) {
			names = append(names, old)
		}
	}
	names = append(names, name)
	stale := max(0, len(names)-kept)
	state = &tfpb.CheckpointState{ModelCheckpointPath: name, AllModelCheckpointPaths: names[stale:]}
	if err := checkpoint.WriteState(system, dir, state); err != nil {
		return err
	}
	for _, old := range names[:stale] {
		for _, suffix := range []string{".index", ".data-00000-of-00001"} {
			if err := system.Remove(path.Join(dir, old+suffix)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return status.Convert(err)
			}
		}
	}
	return nil
}

// Restore sets every variable from the checkpoint with the given prefix. If one is missing there (NotFound), or has
// another dtype or shape (InvalidArgument), none changes.
func (vs *Variables) Restore(ctx context.Context, sess *session.Session, prefix string) error {
	r, err := checkpoint.Open(files.Host(), filepath.ToSlash(prefix))
	if err != nil {
		return err
	}
	defer r.Close()
	feeds, targets := session.Feeds{}, []*graph.Operation{}
	for _, v := range vs.all {
		want := tensor.Spec{DType: v.Value.DType(), Shape: v.Value.Shape()}
		if have, ok := r.Spec(v.Name()); ok && (have.DType != want.DType || !have.Shape.Equal(want.Shape)) {
			return invalid("variable %q is %v, but checkpoint %q holds %v", v.Name(), want, prefix, have)
		}
		if feeds[v.initial], err = r.Read(ctx, v.Name()); err != nil {
			return err
		}
		targets = append(targets, v.assign)
	}
	_, err = sess.Run(ctx, feeds, nil, session.Targets(targets...))
	return err
}

// Resume restores a folder's latest checkpoint or, if none was ever saved there, initialises the variables. It returns
// the number of steps taken so far. A damaged checkpoint is an error, never a fresh start.
func (vs *Variables) Resume(ctx context.Context, sess *session.Session, dir string) (step int64, err error) {
	dir = filepath.ToSlash(dir)
	if _, err := checkpoint.ReadState(files.Host(), dir); errors.Is(err, status.NotFound) {
		return 0, vs.Initialize(ctx, sess)
	}
	prefix, err := checkpoint.Latest(files.Host(), dir)
	if err == nil {
		err = vs.Restore(ctx, sess, prefix)
	}
	if err != nil {
		return 0, err
	}
	values, err := sess.Run(ctx, nil, []graph.Tensor{vs.step.Value})
	if err != nil {
		return 0, err
	}
	return stepOf(values[0])
}

func stepOf(value *tensor.Dense) (int64, error) {
	if steps, err := tensor.Data[int64](value); err == nil && len(steps) == 1 {
		return steps[0], nil
	}
	return 0, invalid("the global step is %v, not an int64 scalar", value.Spec())
}
