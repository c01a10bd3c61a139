package checkpoint

import (
	"path"
	"strings"

	"google.golang.org/protobuf/encoding/prototext"

	"github.com/weft/weft/files"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// inFolder is [path.Join] without the cleaning, which would break a scheme's two slashes.
func inFolder(folder, name string) string {
	if folder == "" {
		return name
	}
	return strings.TrimSuffix(folder, "/") + "/" + name
}

const stateName = "checkpoint"

// ReadState returns the contents of a folder's "checkpoint" file, or NotFound if it has none.
func ReadState(system files.System, folder string) (*tfpb.CheckpointState, error) {
	name := inFolder(folder, stateName)
	text, err := files.ReadFile(system, name)
	if err != nil {
		return nil, err
	}
	state := new(tfpb.CheckpointState)
	if err := (prototext.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(text, state); err != nil {
		return nil, damaged("%s cannot be parsed: %w", name, err)
	}
	return state, nil
}

// WriteState atomically replaces a folder's "checkpoint" file. Relative prefixes in it start from that folder.
func WriteState(system files.System, folder string, state *tfpb.CheckpointState) error {
	text, err := prototext.MarshalOptions{Multiline: true}.Marshal(state)
	if err != nil {
		return status.Errorf(status.InvalidArgument, "checkpoint state: %w", err)
	}
	return files.WriteFile(system, inFolder(folder, stateName), text)
}

// Latest returns the prefix that a folder's "checkpoint" file names as the latest, for [Open]. If that prefix is
// absolute and the bundle is now in the folder itself, as after a copy from another machine, it returns the copy's.
func Latest(system files.System, folder string) (string, error) {
	state, err := ReadState(system, folder)
	if err != nil {
		return "", err
	}
	prefix := state.GetModelCheckpointPath()
	switch {
	case prefix == "":
		return "", status.Errorf(status.NotFound, "%s names no checkpoint", inFolder(folder, stateName))
	case !path.IsAbs(prefix) && !strings.Contains(prefix, ":"):
		return inFolder(folder, prefix), nil
	}
	moved := inFolder(folder, path.Base(strings.ReplaceAll(prefix, `\`, "/")))
	if f, err := system.Open(indexName(moved)); err == nil {
		return moved, f.Close()
	}
	return prefix, nil
}
