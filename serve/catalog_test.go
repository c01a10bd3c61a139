package serve

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/sstable"
	"github.com/weft/weft/proto/servingpb"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func install(t *testing.T, base, source string, names ...string) {
	for _, name := range names {
		check(t, os.CopyFS(filepath.Join(base, name), os.DirFS(source)))
	}
}

func configure(base, rest string) []*servingpb.ModelConfig {
	config := new(servingpb.ModelConfig)
	if err := prototext.Unmarshal([]byte(rest), config); err != nil {
		panic(err)
	}
	config.Name, config.BasePath = "m", base
	return []*servingpb.ModelConfig{config}
}

// wantStates waits for versions to unload, and compares them all in the form "2 AVAILABLE, 1 END DATA_LOSS".
func wantStates(t *testing.T, s *Server, want string) {
	t.Helper()
	s.background.Wait()
	var states []string
	for _, v := range must(s.status(&servingpb.ModelSpec{Name: "m"})).ModelVersionStatus {
		states = append(states, strings.TrimSuffix(fmt.Sprint(v.Version, v.State, v.Status.ErrorCode), " OK"))
	}
	if got := strings.Join(states, ", "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPolicies(t *testing.T) {
	base := t.TempDir()
	install(t, base, estimatorDir, "0002", "9", "10", "temp-11")
	s := start(t, Options{Models: configure(base, "")})
	wantStates(t, s, "10 AVAILABLE")
	for _, c := range []struct {
		config, want string
		code         status.Code
	}{
		{"model_version_policy { latest { num_versions: 2 } }", "10 AVAILABLE, 9 AVAILABLE", status.OK},
		{"model_version_policy { specific { versions: [2, 3] } }", "10 AVAILABLE, 9 AVAILABLE, 2 END", status.FailedPrecondition},
		{`version_labels { key: "old" value: 9 }`, "10 AVAILABLE, 9 AVAILABLE, 2 END", status.FailedPrecondition},
		{"model_version_policy { specific { versions: 2 } }", "10 END, 9 END, 2 AVAILABLE", status.OK},
		{"model_version_policy { all {} }", "10 AVAILABLE, 9 AVAILABLE, 2 AVAILABLE", status.OK},
	} {
		if err := s.Reload(t.Context(), configure(base, c.config)); status.CodeOf(err) != c.code {
			t.Errorf("%s: %v", c.config, err)
		}
		wantStates(t, s, c.want)
	}
}

func TestOnlyAWholeVersionReplacesAnother(t *testing.T) {
	for _, source := range []string{estimatorDir, moduleDir} {
		base := t.TempDir()
		install(t, base, source, "1")
		s := start(t, Options{Models: configure(base, "")})
		install(t, base, source, "2")
		s.poll()
		wantStates(t, s, "1 AVAILABLE") // It may still be changing.
		settle := func(want string) {
			t.Helper()
			s.poll()
			s.poll()
			wantStates(t, s, want)
		}
		for _, c := range [][2]string{
			{"saved_model.pb", "NOT_FOUND"}, {"assets/words.txt", "NOT_FOUND"}, {"variables/variables.index", "FAILED_PRECONDITION"},
		} {
			name := filepath.Join(base, "2", c[0])
			check(t, os.Rename(name, name+".part"))
			settle("2 END " + c[1] + ", 1 AVAILABLE")
			check(t, os.Rename(name+".part", name))
		}
		check(t, os.Truncate(filepath.Join(base, "2/variables/variables.data-00000-of-00001"), 4))
		settle("2 END DATA_LOSS, 1 AVAILABLE")
		check(t, os.RemoveAll(filepath.Join(base, "2")))
		install(t, base, source, "2")
		settle("2 AVAILABLE, 1 END")
		check(t, os.RemoveAll(filepath.Join(base, "2")))
		settle("2 END, 1 AVAILABLE")
		check(t, os.RemoveAll(base))
		settle("2 END, 1 AVAILABLE")
	}
}

func TestWarmupRecords(t *testing.T) {
	var record []byte
	log := must(proto.Marshal(&servingpb.PredictionLog{LogType: &servingpb.PredictionLog_PredictLog{PredictLog: &servingpb.PredictLog{
		Request: &servingpb.PredictRequest{
			ModelSpec: &servingpb.ModelSpec{SignatureName: "add"}, Inputs: map[string]*tfpb.TensorProto{"by": tensor.Scalar[int32](2).Proto()},
		},
	}}}))
	for _, part := range [][]byte{binary.LittleEndian.AppendUint64(nil, uint64(len(log))), log} {
		var sum sstable.Checksum
		sum.Add(part)
		record = binary.LittleEndian.AppendUint32(append(record, part...), sum.Masked())
	}
	base := t.TempDir()
	install(t, base, moduleDir, "1")
	file := filepath.Join(base, "1", warmupFile)
	check(t, os.Mkdir(filepath.Dir(file), 0o700))
	check(t, os.WriteFile(file, append(record, record...), 0o600))
	if _, got := ask(start(t, Options{Models: configure(base, "")}), "m:predict", echo("add", `"inputs": 0`)); got != `{"outputs": 4}` {
		t.Errorf("after two recorded requests, got %s", got)
	}
	check(t, os.WriteFile(file, record[:len(record)-1], 0o600))
	if _, err := New(t.Context(), Options{Models: configure(base, "")}); status.CodeOf(err) != status.DataLoss {
		t.Errorf("a truncated record gave %v", err)
	}
}
