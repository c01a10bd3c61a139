package rpc

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"

	"github.com/weft/weft/device"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// SplitAddress reads host:port. The host cannot be left out.
func SplitAddress(address string) (host string, port int, err error) {
	host, digits, err := net.SplitHostPort(address)
	number, problem := strconv.ParseUint(digits, 10, 16)
	if err != nil || problem != nil || host == "" {
		return "", 0, status.Errorf(status.InvalidArgument, "the address %q is not of the form host:port", address)
	}
	return host, int(number), nil
}

// TaskName returns the part that the names of a task's devices have in common.
func TaskName(job string, index int32) device.Name {
	return device.Name{Job: job, Replica: device.At(0), Task: device.At(int(index))}
}

// Addresses checks a cluster, and returns the address of each task.
func Addresses(def *tfpb.ClusterDef) (map[device.Name]string, error) {
	addresses := map[device.Name]string{}
	for _, job := range def.GetJob() {
		if name, err := device.Parse("/job:" + job.GetName()); err != nil || name.Job != job.GetName() {
			return nil, status.Errorf(status.InvalidArgument,
				"%q cannot name a job: use letters, digits and underscores, and start with a letter", job.GetName())
		}
		for index, address := range job.GetTasks() {
			task := TaskName(job.GetName(), index)
			if _, repeated := addresses[task]; repeated || index < 0 {
				return nil, status.Errorf(status.InvalidArgument, "job %q cannot have task %d: it is repeated or negative",
					job.GetName(), index)
			}
			if _, _, err := SplitAddress(address); err != nil {
				return nil, status.Wrapf(err, "task %v", task)
			}
			addresses[task] = address
		}
	}
	return addresses, nil
}

// A Cluster is the tasks of a cluster, as one of them reaches them.
type Cluster struct {
	// Self is the task of this process, whose calls go straight to its handlers.
	Self device.Name

	dialer    Dialer
	local     Handlers
	addresses map[device.Name]string

	mu    sync.Mutex
	conns map[device.Name]*Conn // nil once closed
}

// NewCluster returns the view from task self, which local answers for.
func NewCluster(addresses map[device.Name]string, self device.Name, local Handlers, dialer Dialer) *Cluster {
	return &Cluster{Self: self, dialer: dialer, local: local, addresses: addresses, conns: map[device.Name]*Conn{}}
}

// As returns the view from this process of another cluster, in which it is task self.
func (c *Cluster) As(addresses map[device.Name]string, self device.Name) *Cluster {
	return NewCluster(addresses, self, c.local, c.dialer)
}

// Tasks lists Self, and then the others by job and number.
func (c *Cluster) Tasks() []device.Name {
	tasks := slices.SortedFunc(maps.Keys(c.addresses), func(a, b device.Name) int {
		i, _ := a.Task.Get()
		j, _ := b.Task.Get()
		return cmp.Or(cmp.Compare(a.Job, b.Job), i-j)
	})
	return append([]device.Name{c.Self}, slices.DeleteFunc(tasks, func(t device.Name) bool { return t == c.Self })...)
}

// Peer returns the way to a task.
func (c *Cluster) Peer(task device.Name) (Peer, error) {
	if task == c.Self {
		return c.local, nil
	}
	address, ok := c.addresses[task]
	if !ok {
		return nil, status.Errorf(status.InvalidArgument, "the cluster that %v was started with has no task %v", c.Self, task)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conns == nil {
		return nil, status.Errorf(status.Aborted, "%v has left the cluster", c.Self)
	}
	if c.conns[task] == nil {
		conn, err := c.dialer.Dial("task "+task.String(), address)
		if err != nil {
			return nil, err
		}
		c.conns[task] = conn
	}
	return c.conns[task], nil
}

// Close ends the connections.
func (c *Cluster) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.conns {
		conn.Close()
	}
	c.conns = nil
}
