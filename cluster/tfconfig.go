package cluster

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/weft/weft/proto/tfpb"
)

// ParseTFConfig reads the JSON of the environment variable TF_CONFIG:
//
//	{"cluster": {"ps": ["host:2222"], "worker": ["host:2223"]}, "task": {"type": "ps", "index": 0}}
//
// A job may also be an object whose keys are task numbers.
func ParseTFConfig(text string) (*tfpb.ServerDef, error) {
	var config struct {
		Cluster map[string]json.RawMessage
		Task    struct {
			Type  string
			Index json.Number
		}
		RPCLayer string `json:"rpc_layer"`
	}
	if err := json.Unmarshal([]byte(text), &config); err != nil {
		return nil, invalid("TF_CONFIG is not the JSON of a cluster and a task: %w", err)
	}
	if len(config.Cluster) == 0 || config.Task.Type == "" {
		return nil, invalid(`TF_CONFIG needs a "cluster", and a "task" with a "type"`)
	}
	def := &tfpb.ServerDef{Cluster: new(tfpb.ClusterDef), JobName: config.Task.Type, Protocol: config.RPCLayer}
	if index := config.Task.Index; index != "" && json.Unmarshal([]byte(index), &def.TaskIndex) != nil {
		return nil, invalid("the task's index in TF_CONFIG, %s, is not a task number", index)
	}
	for _, name := range slices.Sorted(maps.Keys(config.Cluster)) {
		job := &tfpb.JobDef{Name: name, Tasks: map[int32]string{}}
		var list []string
		if json.Unmarshal(config.Cluster[name], &list) != nil && json.Unmarshal(config.Cluster[name], &job.Tasks) != nil {
			return nil, invalid("job %q in TF_CONFIG is not a list of addresses", name)
		}
		for i, address := range list {
			job.Tasks[int32(i)] = address
		}
		def.Cluster.Job = append(def.Cluster.Job, job)
	}
	return def, nil
}
