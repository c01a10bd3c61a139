package device

import (
	"math/rand/v2"

	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

// Info describes one device of a session.
type Info struct {
	Name        Name   // full; Name.Type is the device's type
	MemoryLimit int64  // in bytes
	Incarnation uint64 // never zero, and different each time the device is created
	Description string // of the hardware, if known
}

// NewInfo describes a device that has just been created, giving it a fresh incarnation.
func NewInfo(name Name, memoryLimit int64) Info {
	return Info{Name: name, MemoryLimit: memoryLimit, Incarnation: max(rand.Uint64(), 1)}
}

// InfoFromProto is the inverse of [Info.Proto].
func InfoFromProto(p *tfpb.DeviceAttributes) (Info, error) {
	name, err := Parse(p.GetName())
	if err != nil {
		return Info{}, err
	}
	if !name.IsFull() {
		return Info{}, status.Errorf(status.InvalidArgument, "device name %q is not a full one", p.GetName())
	}
	return Info{name, p.GetMemoryLimit(), p.GetIncarnation(), p.GetPhysicalDeviceDesc()}, nil
}

// Proto returns the description as a wire message.
func (d Info) Proto() *tfpb.DeviceAttributes {
	return &tfpb.DeviceAttributes{
		Name:               d.Name.String(),
		DeviceType:         d.Name.Type,
		MemoryLimit:        d.MemoryLimit,
		Locality:           &tfpb.DeviceLocality{},
		Incarnation:        d.Incarnation,
		PhysicalDeviceDesc: d.Description,
		XlaGlobalId:        -1,
	}
}

// Filter returns the devices that match a partial name, in the same order.
func Filter(devices []Info, pattern Name) []Info {
	var matched []Info
	for _, d := range devices {
		if pattern.Matches(d.Name) {
			matched = append(matched, d)
		}
	}
	return matched
}
