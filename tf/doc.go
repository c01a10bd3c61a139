// Package tf has the API of TensorFlow's Go binding, without cgo or libtensorflow. A program written for that binding
// moves by changing its import paths:
//
//	import (
//		tf "github.com/weft/weft/tf"
//		"github.com/weft/weft/tf/op"
//	)
//
// Its types are thin layers over those of packages graph, session and tensor. Each has a Native method and a Wrap
// function, so a program can take up cancellation, callables and copy-free tensors one call at a time. Errors carry
// the codes of package status.
//
// As in TensorFlow, a graph's file ops can reach any file that the process can. Run models that are not trusted with
// packages session and savedmodel, which grant no such access unless asked.
package tf

import (
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
)

// Version returns the release of TensorFlow whose behaviour Weft follows.
func Version() string { return session.TensorFlowVersion }

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}

// each converts every element of a list. An empty list gives nil.
func each[From, To any](list []From, convert func(From) To) []To {
	if len(list) == 0 {
		return nil
	}
	converted := make([]To, len(list))
	for i, element := range list {
		converted[i] = convert(element)
	}
	return converted
}
