//go:build !((linux || darwin) && (amd64 || arm64))

package plugin

import (
	"runtime"

	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/status"
)

func load(path string) (*tfpb.OpList, error) {
	return nil, status.Errorf(status.Unimplemented, "cannot load %q: there are no plug-ins on %s/%s",
		path, runtime.GOOS, runtime.GOARCH)
}
