// Package clustertest starts clusters of Weft and TensorFlow tasks on loopback, for tests.
package clustertest

import (
	"bufio"
	"bytes"
	_ "embed" // for the script
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/weft/weft/cluster"
	"github.com/weft/weft/proto/tfpb"
)

//go:embed tasks.py
var script string

// A Kind is who runs a task.
type Kind int

// The kinds of task.
const (
	Weft Kind = iota
	TensorFlow
)

// A Task is one of a cluster's.
type Task struct {
	Job   string
	Index int
}

// String returns the task as a device name.
func (t Task) String() string { return fmt.Sprintf("/job:%s/task:%d", t.Job, t.Index) }

// A Cluster runs until its test ends. Its TensorFlow tasks share one process.
type Cluster struct {
	// Addresses holds the address of each task, by job.
	Addresses map[string][]string

	t       testing.TB
	jobs    map[string][]Kind
	options []cluster.Option
	stops   map[Task]func()
}

// Python returns the interpreter that has TensorFlow, or skips the test.
func Python(t testing.TB) string {
	t.Helper()
	python := os.Getenv("WEFT_TF_PYTHON")
	if python == "" {
		t.Skip("set WEFT_TF_PYTHON to a Python that has TensorFlow")
	}
	return python
}

// Start starts the tasks of each job. The options are those of the Weft tasks.
func Start(t testing.TB, jobs map[string][]Kind, options ...cluster.Option) *Cluster {
	t.Helper()
	c := &Cluster{Addresses: map[string][]string{}, t: t, jobs: jobs, options: options, stops: map[Task]func(){}}
	listeners := map[Task]net.Listener{}
	for job, kinds := range jobs {
		for i := range kinds {
			l, err := net.Listen("tcp", "127.0.0.1:0")
			c.check(err)
			t.Cleanup(func() { _ = l.Close() })
			listeners[Task{job, i}], c.Addresses[job] = l, append(c.Addresses[job], l.Addr().String())
		}
	}
	var foreign []Task
	for task, l := range listeners {
		if c.kind(task) == Weft {
			c.startWeft(task, cluster.WithListener(l))
		} else {
			foreign = append(foreign, task)
			c.check(l.Close())
		}
	}
	if len(foreign) > 0 {
		c.startTensorFlow(foreign...)
	}
	return c
}

func (c *Cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *Cluster) kind(task Task) Kind { return c.jobs[task.Job][task.Index] }

// Def returns the cluster's description.
func (c *Cluster) Def() *tfpb.ClusterDef {
	def := new(tfpb.ClusterDef)
	for job, addresses := range c.Addresses {
		tasks := map[int32]string{}
		for i, address := range addresses {
			tasks[int32(i)] = address
		}
		def.Job = append(def.Job, &tfpb.JobDef{Name: job, Tasks: tasks})
	}
	return def
}

// Target returns the target of a session whose master is task.
func (c *Cluster) Target(task Task) string { return "grpc://" + c.Addresses[task.Job][task.Index] }

func (c *Cluster) startWeft(task Task, options ...cluster.Option) {
	def := &tfpb.ServerDef{Cluster: c.Def(), JobName: task.Job, TaskIndex: int32(task.Index)}
	server, err := cluster.NewServer(def, append(options, c.options...)...)
	c.check(err)
	c.t.Cleanup(server.Stop)
	c.check(server.Start())
	c.stops[task] = server.Stop
}

func (c *Cluster) startTensorFlow(tasks ...Task) {
	spec, err := json.Marshal(c.Addresses)
	c.check(err)
	cmd := exec.Command(Python(c.t), "-c", script, string(spec))
	stop := sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // Its exit status says only that it was killed.
		_ = cmd.Wait()
	})
	for _, task := range tasks {
		cmd.Args, c.stops[task] = append(cmd.Args, fmt.Sprintf("%s:%d", task.Job, task.Index)), stop
	}
	var log bytes.Buffer
	cmd.Stderr = &log
	_, err = cmd.StdinPipe() // The process ends with this one, however that ends.
	c.check(err)
	out, err := cmd.StdoutPipe()
	c.check(err)
	c.check(cmd.Start())
	c.t.Cleanup(func() {
		if stop(); c.t.Failed() {
			c.t.Logf("TensorFlow wrote:\n%s", log.Bytes()[max(log.Len()-4000, 0):])
		}
	})
	_, err = bufio.NewReader(out).ReadString('\n')
	c.check(err)
}

// Kill ends a task without warning. For a TensorFlow task, it ends all that were started with it.
func (c *Cluster) Kill(task Task) { c.stops[task]() }

// Restart starts a task that was killed, at the same address.
func (c *Cluster) Restart(task Task) {
	if c.kind(task) == Weft {
		c.startWeft(task)
	} else {
		c.startTensorFlow(task)
	}
}
