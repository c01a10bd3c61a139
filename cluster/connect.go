package cluster

import (
	"strings"

	"github.com/weft/weft/cluster/internal/client"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
)

const scheme = "grpc://"

// Connect returns the option that makes a session run on the master at target, "grpc://host:port". The session
// connects when it is first used. Of the options, [WithTLS] and [WithStartupWait] apply.
func Connect(target string, options ...Option) session.Option {
	dialer := newConfig(options).dialer
	return session.WithBackend(func(g *graph.Graph, config *tfpb.ConfigProto) (session.Backend, error) {
		address, ok := strings.CutPrefix(target, scheme)
		if !ok {
			return nil, status.Errorf(status.NotFound, "no kind of session has the target %q; a cluster's is %shost:port",
				target, scheme)
		}
		conn, err := dialer.Dial("the master", address)
		if err != nil {
			return nil, err
		}
		return client.New(conn, target, g, config), nil
	})
}
