// Package client runs a session's graph on a master, be it Weft's or TensorFlow's.
package client

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/weft/weft/cluster/internal/rpc"
	"github.com/weft/weft/device"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/exec"
	pb "github.com/weft/weft/proto/clusterpb"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// A Client is a session.Backend. It opens a session on the master when it first needs one, and another after an edit
// to the graph, which the protocol cannot express, or a Reset, which ends all of a master's sessions.
type Client struct {
	conn   *rpc.Conn
	target string
	graph  *graph.Graph
	config *tfpb.ConfigProto

	lifetime context.Context
	cancel   context.CancelCauseFunc
	closing  sync.RWMutex // orders the start of each call against Close
	calls    sync.WaitGroup

	// turn holds a token while current or a remote's state is in use. Unlike a mutex, the wait for it can be cancelled.
	turn    chan struct{}
	current *remote
}

// New returns a client for a graph. It takes over conn, which leads to target.
func New(conn *rpc.Conn, target string, g *graph.Graph, config *tfpb.ConfigProto) *Client {
	c := &Client{conn: conn, target: target, graph: g, config: config, turn: make(chan struct{}, 1)}
	c.lifetime, c.cancel = context.WithCancelCause(context.Background())
	return c
}

// do calls f with a context that also ends when the client closes, which then waits for f.
func (c *Client) do(ctx context.Context, f func(context.Context) error) error {
	c.closing.RLock()
	if c.lifetime.Err() != nil {
		c.closing.RUnlock()
		return exec.ErrClosed
	}
	c.calls.Add(1)
	c.closing.RUnlock()
	defer c.calls.Done()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.lifetime, func() { cancel(exec.ErrClosed) })()
	return f(ctx)
}

// exclusively calls f with the turn.
func (c *Client) exclusively(ctx context.Context, f func() error) error {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
		return f()
	case <-ctx.Done():
		return status.Convert(context.Cause(ctx))
	}
}

// inSession is [Client.do] with a session that has the whole graph.
func (c *Client) inSession(ctx context.Context, f func(context.Context, *remote) error) error {
	return c.do(ctx, func(ctx context.Context) error {
		var r *remote
		err := c.exclusively(ctx, func() error {
			if err := c.update(ctx); err != nil {
				return err
			}
			r = c.current
			r.users.Add(1)
			return nil
		})
		if err != nil {
			return err
		}
		defer r.release()
		return f(ctx, r)
	})
}

// update brings the current session up to date. The caller has the turn.
func (c *Client) update(ctx context.Context) (err error) {
	snapshot := c.graph.Snapshot()
	if c.current != nil && c.current.leadsTo(snapshot) {
		return c.current.extend(ctx, snapshot)
	}
	c.drop()
	c.current, err = c.open(ctx, snapshot)
	return err
}

// drop lets go of the current session, which closes after its last run. The caller has the turn.
func (c *Client) drop() {
	if c.current != nil {
		c.current.release()
		c.current = nil
	}
}

// Devices lists the devices of the tasks that the session may use.
func (c *Client) Devices(ctx context.Context) (devices []device.Info, err error) {
	err = c.inSession(ctx, func(ctx context.Context, r *remote) error {
		response, err := rpc.ListDevices.Call(ctx, c.conn, &pb.ListDevicesRequest{SessionHandle: r.handle})
		if err != nil {
			return err
		}
		for _, attributes := range slices.Concat(response.LocalDevice, response.RemoteDevice) {
			d, err := device.InfoFromProto(attributes)
			if err != nil {
				return err
			}
			devices = append(devices, d)
		}
		return nil
	})
	return devices, err
}

// Reset empties containers on every task that the session's device filters admit.
func (c *Client) Reset(ctx context.Context, containers []string) error {
	return c.do(ctx, func(ctx context.Context) error {
		return c.exclusively(ctx, func() error {
			_, err := rpc.Reset.Call(ctx, c.conn, &pb.ResetRequest{Container: containers, DeviceFilters: c.config.GetDeviceFilters()})
			c.drop()
			return err
		})
	})
}

// Close cancels the runs in flight, and ends the session on the master. Variables stay on their tasks.
func (c *Client) Close() (err error) {
	c.closing.Lock()
	c.cancel(exec.ErrClosed)
	c.closing.Unlock()
	c.calls.Wait()
	if c.current != nil {
		err = c.current.close()
	}
	c.conn.Close()
	if errors.Is(err, status.Unavailable) || errors.Is(err, status.Aborted) {
		return nil // The session has gone already.
	}
	return err
}
