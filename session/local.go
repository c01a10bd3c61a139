package session

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/weft/weft/device"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/budget"
	"github.com/weft/weft/internal/exec"
	"github.com/weft/weft/internal/invoke"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/place"
	"github.com/weft/weft/status"
	"github.com/weft/weft/tensor"
)

const maxCPUDevices = 1024

// local is the backend that runs in this process.
type local struct {
	engine     *exec.Engine
	devices    []device.Info
	containers *Containers
	shared     bool
}

func newLocal(g *graph.Graph, c *config) (*local, error) {
	count, set := c.proto.GetDeviceCount()[device.CPU]
	switch {
	case !set:
		count = 1
	case count < 1:
		return nil, status.Errorf(status.NotFound, "a session needs a CPU device, but device_count asks for %d", count)
	case count > maxCPUDevices:
		return nil, invalid("%d CPU devices are more than the limit of %d", count, maxCPUDevices)
	}
	l := &local{containers: cmp.Or(c.containers, new(Containers)), shared: c.containers != nil}
	for id := range int(count) {
		l.devices = append(l.devices, device.NewInfo(device.Local(device.CPU, id), budget.Limit()))
	}
	for _, d := range c.devices {
		if !d.Name.IsFull() || len(device.Filter(l.devices, d.Name)) > 0 {
			return nil, invalid("an added device needs a full name of its own, not %q; device.Local makes one", d.Name)
		}
		l.devices = append(l.devices, d)
	}
	placer := &place.Placer{Devices: l.devices, Soft: c.proto.GetAllowSoftPlacement()}
	if c.proto.GetLogDevicePlacement() {
		placer.Log = cmp.Or(c.placementLog, c.log)
	}
	l.engine = exec.New(g, exec.Options{
		Env:       invoke.Env{Resources: &l.containers.resources, Files: c.files, Log: c.log},
		Threads:   max(int(c.proto.GetIntraOpParallelismThreads()), 0),
		RunMemory: c.runMemory,
		Skip:      c.skip,
		Place:     placer.Place,
		Poison:    os.Getenv("WEFT_POISON") != "",
	})
	return l, nil
}

func request(s Signature) ir.Request {
	return ir.Request{Feeds: s.Feeds, Fetches: s.Fetches, Targets: s.Targets, Connections: s.Connections}
}

func (l *local) Prepare(_ context.Context, s Signature) (Program, error) {
	p, err := l.engine.Prepare(request(s))
	if err != nil {
		return nil, err
	}
	return localProgram{p}, nil
}

func (l *local) Start(ctx context.Context, s Signature) (Instalments, error) {
	p, err := l.engine.Start(ctx, request(s), nil)
	if err != nil {
		return nil, err
	}
	return localInstalments{p}, nil
}

func (l *local) Devices(context.Context) ([]device.Info, error) { return slices.Clone(l.devices), nil }

func (l *local) Reset(_ context.Context, containers []string) error {
	l.containers.Reset(containers...)
	return nil
}

func (l *local) Close() error {
	l.engine.Close()
	if !l.shared {
		l.containers.resources.Reset()
	}
	return nil
}

type localProgram struct{ *exec.Program }

func (p localProgram) Run(ctx context.Context, feeds []*tensor.Dense, sink Sink, trace *Trace) error {
	if trace == nil {
		return p.Program.Run(ctx, feeds, sink, nil)
	}
	return p.Program.Run(ctx, feeds, sink, &exec.Settings{Observer: trace.observer()})
}

func (localProgram) Close() error { return nil }

type localInstalments struct{ partial *exec.Partial }

func (p localInstalments) Run(ctx context.Context, feeds []int, values []*tensor.Dense, fetches []int,
	sink Sink,
) error {
	return p.partial.Run(ctx, feeds, values, fetches, sink)
}

func (p localInstalments) Close() error {
	p.partial.Close()
	return nil
}
