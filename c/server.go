package main

// #include "bridge.h"
import "C"

import (
	"context"
	"os"

	"github.com/weft/weft/cluster"
	"github.com/weft/weft/files"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
)

// clusterOptions reads from the environment the settings that TensorFlow's interface has no place for.
func clusterOptions() ([]cluster.Option, error) {
	options := []cluster.Option{cluster.WithLog(os.Stderr)}
	if root := os.Getenv("WEFT_CLUSTER_ROOT"); root != "" {
		options = append(options, cluster.WithFiles(files.Dir(root)))
	}
	cert, key, authority := os.Getenv("WEFT_CLUSTER_CERT"), os.Getenv("WEFT_CLUSTER_KEY"), os.Getenv("WEFT_CLUSTER_CA")
	if cert+key+authority == "" {
		return options, nil
	}
	security, err := cluster.MutualTLS(cert, key, authority)
	return append(options, cluster.WithTLS(security)), err
}

// remoteBackend returns the option that makes a session run at a target, which is not empty.
func remoteBackend(target string) (session.Option, error) {
	options, err := clusterOptions()
	return cluster.Connect(target, options...), err
}

// A cServer is the value of a TF_Server.
type cServer struct {
	arena
	*cluster.Server
}

func (s *cServer) release() {
	s.Stop()
	s.arena.release()
}

//export TF_NewServer
func TF_NewServer(data *byte, length C.size_t, st *C.TF_Status) *C.TF_Server {
	return answer(st, nil, func() (*C.TF_Server, error) {
		def := new(tfpb.ServerDef)
		if err := parse(array(data, length), def); err != nil {
			return nil, err
		}
		options, err := clusterOptions()
		if err != nil {
			return nil, err
		}
		server, err := cluster.NewServer(def, options...)
		if err != nil {
			return nil, err
		}
		return newObject[C.TF_Server](&cServer{Server: server}), nil
	})
}

//export TF_ServerStart
func TF_ServerStart(server *C.TF_Server, st *C.TF_Status) {
	report(st, func() error { return valueOf[cServer](server).Start() })
}

// TF_ServerStop also stops a server that has started, which TensorFlow's cannot.
//
//export TF_ServerStop
func TF_ServerStop(server *C.TF_Server, st *C.TF_Status) {
	report(st, func() error {
		valueOf[cServer](server).Stop()
		return nil
	})
}

//export TF_ServerJoin
func TF_ServerJoin(server *C.TF_Server, st *C.TF_Status) {
	report(st, func() error { return valueOf[cServer](server).Join(context.Background()) })
}

//export TF_ServerTarget
func TF_ServerTarget(server *C.TF_Server) *C.char {
	return shielded(func() *C.char {
		s := valueOf[cServer](server)
		return s.cString(s.Target())
	})
}

//export TF_DeleteServer
func TF_DeleteServer(server *C.TF_Server) { deleteObject(server) }
