package master

import (
	"context"
	"slices"
	"sync"

	"github.com/weft/weft/cluster/internal/rpc"
	"github.com/weft/weft/device"
	pb "github.com/weft/weft/proto/clusterpb"
	"github.com/weft/weft/status"
)

// call makes a call to a task.
func call[Request, Response any](ctx context.Context, cluster *rpc.Cluster, task device.Name,
	method rpc.Method[Request, Response], request *Request,
) (*Response, error) {
	peer, err := cluster.Peer(task)
	if err != nil {
		return nil, err
	}
	return method.Call(ctx, peer, request)
}

// each calls f for all items at once, and waits for them. The first error cancels the others, and is the result.
func each[T any](ctx context.Context, items []T, f func(ctx context.Context, i int, item T) error) error {
	if len(items) == 1 {
		return f(ctx, 0, items[0])
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var running sync.WaitGroup
	var failed sync.Once
	var first error
	for i, item := range items {
		running.Go(func() {
			if err := f(ctx, i, item); err != nil {
				failed.Do(func() {
					first = err
					cancel(err)
				})
			}
		})
	}
	running.Wait()
	return first
}

// tidy is [each] for calls that only free memory. They are worth a short wait, and a task that is gone needs none.
func tidy[T any](items []T, f func(ctx context.Context, item T) error) {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupWait)
	defer cancel()
	_ = each(ctx, items, func(ctx context.Context, _ int, item T) error {
		_ = f(ctx, item)
		return nil
	})
}

// filters are the partial names of the devices that a session may use. None stands for all.
type filters []device.Name

func parseFilters(names []string) (filters, error) {
	var list filters
	for _, s := range names {
		name, err := device.Parse(s)
		if err != nil {
			return nil, status.Wrapf(err, "device filter")
		}
		list = append(list, name)
	}
	return list, nil
}

func (f filters) admit(name device.Name) bool {
	return len(f) == 0 || slices.ContainsFunc(f, name.Compatible)
}

// findDevices asks the tasks for their devices. The master's own come first whatever the filters, and CPUs before the
// other devices of a task, so that operations go there unless they ask for another.
func findDevices(ctx context.Context, cluster *rpc.Cluster, f filters) ([]device.Info, error) {
	tasks := slices.DeleteFunc(cluster.Tasks(), func(task device.Name) bool { return task != cluster.Self && !f.admit(task) })
	found := make([][]device.Info, 2*len(tasks))
	err := each(ctx, tasks, func(ctx context.Context, i int, task device.Name) error {
		response, err := call(ctx, cluster, task, rpc.GetStatus, new(pb.Empty))
		if err != nil {
			return err
		}
		for _, attributes := range response.DeviceAttributes {
			d, err := device.InfoFromProto(attributes)
			if err != nil {
				return status.Wrapf(err, "a device of %v", task)
			}
			// A client's cluster may give the task another name than the one that it was started with.
			d.Name.Job, d.Name.Replica, d.Name.Task = task.Job, task.Replica, task.Task
			switch {
			case task != cluster.Self && !f.admit(d.Name):
			case d.Name.Type == device.CPU:
				found[2*i] = append(found[2*i], d)
			default:
				found[2*i+1] = append(found[2*i+1], d)
			}
		}
		return nil
	})
	return slices.Concat(found...), err
}
