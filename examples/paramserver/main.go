// Paramserver fits a linear model by asynchronous gradient descent on a cluster.
//
// The weights live on the tasks of the job "ps". Each task of the job "worker" draws its own batches, computes
// gradients, and sends them there. Any of the tasks may be Weft's or TensorFlow's.
//
//	go run ./examples/paramserver                                # on a cluster within this process
//	go run ./examples/paramserver -master grpc://localhost:2223  # on a running one
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"slices"
	"sync"

	"github.com/weft/weft/cluster"
	"github.com/weft/weft/grad"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/tensor"
)

const (
	batch = 32
	steps = 100 // of each worker
	rate  = float32(0.05)
)

// The data follow y = x·trueWeights + trueBias.
var trueWeights = []float32{2, -3, 0.5}

const trueBias = float32(1)

func main() {
	master := flag.String("master", "", `the grpc://host:port of a task in a cluster with the jobs "ps" and "worker"`)
	flag.Parse()
	var err error
	if *master == "" {
		if *master, err = startCluster(); err != nil {
			log.Fatal(err)
		}
	}
	fitted, err := train(context.Background(), *master)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("weights and bias: %.3f\n", fitted)
}

// startCluster starts two tasks of each job on loopback, and returns the target of one.
func startCluster() (target string, err error) {
	def := new(tfpb.ClusterDef)
	listeners := map[*tfpb.ServerDef]net.Listener{}
	for _, name := range []string{"ps", "worker"} {
		job := &tfpb.JobDef{Name: name, Tasks: map[int32]string{}}
		def.Job = append(def.Job, job)
		for i := range int32(2) {
			l, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				return "", err
			}
			job.Tasks[i], listeners[&tfpb.ServerDef{Cluster: def, JobName: name, TaskIndex: i}] = l.Addr().String(), l
		}
	}
	for task, l := range listeners {
		server, err := cluster.NewServer(task, cluster.WithListener(l))
		if err != nil {
			return "", err
		}
		if err := server.Start(); err != nil {
			return "", err
		}
		target = server.Target()
	}
	return target, nil
}

// tasksOf lists the tasks of a job.
func tasksOf(ctx context.Context, sess *session.Session, job string) ([]string, error) {
	devices, err := sess.Devices(ctx)
	if err != nil {
		return nil, err
	}
	var tasks []string
	for _, d := range devices {
		if d.Name.Job == job {
			tasks = append(tasks, d.Name.Process().String())
		}
	}
	if len(tasks) == 0 {
		return nil, fmt.Errorf("the cluster has no job %q", job)
	}
	return slices.Compact(tasks), nil
}

// descend returns one step of gradient descent on a fresh batch. It computes on s's device, while each read and update
// goes to its variable's.
func descend(s *op.Scope, weights, bias graph.Tensor) *graph.Operation {
	predict := func(x, w, b graph.Tensor) graph.Tensor {
		return op.AddV2(s, op.Sum(s, op.Mul(s, x, w), op.Const(s, 1)), b)
	}
	x := op.RandomStandardNormal(s, op.Const(s, []int{batch, len(trueWeights)}), tensor.Float32)
	y := predict(x, op.Const(s, trueWeights), op.Const(s, trueBias))
	w, b := op.ReadVariableOp(s, weights, tensor.Float32), op.ReadVariableOp(s, bias, tensor.Float32)
	loss := op.Mean(s, op.SquaredDifference(s, predict(x, w, b), y), op.Const(s, 0))
	gradients := grad.Of(s, []graph.Tensor{loss}, []graph.Tensor{w, b})
	update := func(variable, gradient graph.Tensor) *graph.Operation {
		return op.AssignSubVariableOp(s, variable, op.Mul(s, gradient, op.Const(s, rate)))
	}
	return op.NoOp(s.WithControlDependencies(update(weights, gradients[0]), update(bias, gradients[1])))
}

// train returns the fitted weights, and then the bias.
func train(ctx context.Context, master string) ([]float32, error) {
	s := op.NewScope()
	sess, err := session.New(s.Graph(), cluster.Connect(master))
	if err != nil {
		return nil, err
	}
	defer sess.Close()
	servers, err := tasksOf(ctx, sess, "ps")
	if err != nil {
		return nil, err
	}
	workers, err := tasksOf(ctx, sess, "worker")
	if err != nil {
		return nil, err
	}

	var variables, values []graph.Tensor
	var initialize, updates []*graph.Operation
	for i, size := range []int{len(trueWeights), 1} {
		on := s.WithDevice(servers[i%len(servers)])
		v := op.VarHandleOp(on, tensor.Float32, tensor.ShapeOf(size), op.VarHandleOpSharedName(fmt.Sprint("parameter", i)))
		initialize = append(initialize, op.AssignVariableOp(on, v, op.Const(on, make([]float32, size))))
		variables, values = append(variables, v), append(values, op.ReadVariableOp(on, v, tensor.Float32))
	}
	for _, worker := range workers {
		updates = append(updates, descend(s.WithDevice(worker), variables[0], variables[1]))
	}
	fitted := op.ConcatV2(s, values, op.Const(s, 0))
	if err := s.Err(); err != nil {
		return nil, err
	}

	if _, err := sess.Run(ctx, nil, nil, session.Targets(initialize...)); err != nil {
		return nil, err
	}
	errs := make([]error, len(updates))
	var running sync.WaitGroup
	for i, update := range updates {
		running.Go(func() {
			for step := 0; step < steps && errs[i] == nil; step++ {
				_, errs[i] = sess.Run(ctx, nil, nil, session.Targets(update))
			}
		})
	}
	running.Wait()
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	out, err := sess.Run(ctx, nil, []graph.Tensor{fitted})
	if err != nil {
		return nil, err
	}
	return tensor.Data[float32](out[0])
}
