package client

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/cluster/internal/rpc"
	"github.com/weft/weft/graph"
	pb "github.com/weft/weft/proto/clusterpb"
	"github.com/weft/weft/proto/tfpb"
)

// closeWait bounds a call that only frees memory on the master.
const closeWait = 5 * time.Second

// A remote is a session on the master.
type remote struct {
	conn   *rpc.Conn
	handle string
	// users counts the client, while this is its current session, and the runs in flight.
	users     atomic.Int64
	callables sync.Map // *program → int64

	// These are used with the client's turn.
	sent    *graph.Snapshot
	version int64
	// doubtful is set while the master may or may not have taken an extension.
	doubtful bool
}

func (c *Client) open(ctx context.Context, snapshot *graph.Snapshot) (*remote, error) {
	r := &remote{conn: c.conn}
	response, err := rpc.CreateSession.Call(ctx, c.conn, &pb.CreateSessionRequest{
		GraphDef: r.additions(snapshot), Config: c.config, Target: c.target,
	})
	if err != nil {
		return nil, err
	}
	r.handle, r.version, r.sent = response.SessionHandle, response.GraphVersion, snapshot
	r.users.Store(1)
	return r, nil
}

// leadsTo reports whether the graph has only grown since it was sent, and not by operations of an older version.
func (r *remote) leadsTo(s *graph.Snapshot) bool {
	if r.doubtful || s.Versions.Producer != r.sent.Versions.Producer {
		return false
	}
	if s.Edits == r.sent.Edits {
		return true
	}
	for i, old := range r.sent.Nodes {
		if old != s.Nodes[i] && !proto.Equal(old.NodeDef(), s.Nodes[i].NodeDef()) {
			return false
		}
	}
	return !slices.ContainsFunc(r.sent.Library.Names(), func(name string) bool {
		return r.sent.Library.Function(name) != s.Library.Function(name)
	})
}

// additions returns what the master lacks of a snapshot.
func (r *remote) additions(s *graph.Snapshot) *tfpb.GraphDef {
	def, have := &tfpb.GraphDef{Versions: s.Versions.Proto()}, 0
	if r.sent == nil || r.sent.Library != s.Library {
		def.Library = s.Library.Proto()
	}
	if r.sent != nil {
		if have = len(r.sent.Nodes); def.Library != nil {
			def.Library.Function = slices.DeleteFunc(def.Library.Function, func(fn *tfpb.FunctionDef) bool {
				return r.sent.Library.Function(fn.GetSignature().GetName()) != nil
			})
		}
	}
	for _, n := range s.Nodes[have:] {
		def.Node = append(def.Node, n.NodeDef())
	}
	return def
}

func (r *remote) extend(ctx context.Context, s *graph.Snapshot) error {
	if len(s.Nodes) == len(r.sent.Nodes) && s.Library == r.sent.Library {
		r.sent = s
		return nil
	}
	response, err := rpc.ExtendSession.Call(ctx, r.conn, &pb.ExtendSessionRequest{
		SessionHandle: r.handle, GraphDef: r.additions(s), CurrentGraphVersion: r.version,
	})
	if err != nil {
		r.doubtful = ctx.Err() != nil
		return err
	}
	r.sent, r.version = s, response.NewGraphVersion
	return nil
}

func (r *remote) release() {
	if r.users.Add(-1) == 0 {
		_ = r.close() // The run that happens to be last has its own result.
	}
}

func (r *remote) close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeWait)
	defer cancel()
	_, err := rpc.CloseSession.Call(ctx, r.conn, &pb.CloseSessionRequest{SessionHandle: r.handle})
	return err
}
