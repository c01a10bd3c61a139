// Package rendezvous names the values that pass between the parts of a step, and holds them until they are taken.
package rendezvous

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/exec"
	kernels "github.com/weft/weft/internal/kernels/strings"
	"github.com/weft/weft/status"
)

// Key returns TensorFlow's name for a transfer: from;incarnation;to;tensor;frame:iteration.
func Key(t exec.Transfer) string {
	var frame uint64
	iteration := 0
	for _, loop := range t.Loops {
		frame = combine(frame, combine(uint64(iteration), kernels.Murmur64([]byte(loop.Frame))))
		iteration = loop.Number
	}
	return fmt.Sprintf("%s;%016x;%s;%s;%d:%d", t.From, t.Incarnation, t.To, t.Tensor, frame, iteration)
}

// combine mixes two hashes as TensorFlow does for the number of a frame.
func combine(a, b uint64) uint64 { return a ^ (b + 0x9e3779b97f4a7800 + a<<10 + a>>4) }

// Sender returns the device that a key's value comes from, and its incarnation.
func Sender(key string) (from string, incarnation uint64, err error) {
	if parts := strings.SplitN(key, ";", 6); len(parts) == 5 {
		if incarnation, err = strconv.ParseUint(parts[1], 16, 64); err == nil {
			return parts[0], incarnation, nil
		}
	}
	return "", 0, status.Errorf(status.InvalidArgument, "%q is not a rendezvous key", key)
}
