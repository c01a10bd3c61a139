package main

// #include "bridge.h"
import "C"

import (
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
)

func noServers() error { return status.Errorf(status.Unimplemented, "this library has no servers") }

// remoteBackend returns the option that makes a session run at a target, which is not empty.
func remoteBackend(target string) (session.Option, error) {
	return nil, status.Errorf(status.NotFound, "no kind of session has the target %q", target)
}

//export TF_NewServer
func TF_NewServer(def *byte, length C.size_t, st *C.TF_Status) *C.TF_Server {
	setStatus(st, noServers())
	return nil
}

//export TF_ServerStart
func TF_ServerStart(_ *C.TF_Server, st *C.TF_Status) { setStatus(st, noServers()) }

//export TF_ServerStop
func TF_ServerStop(_ *C.TF_Server, st *C.TF_Status) { setStatus(st, noServers()) }

//export TF_ServerJoin
func TF_ServerJoin(_ *C.TF_Server, st *C.TF_Status) { setStatus(st, noServers()) }

//export TF_ServerTarget
func TF_ServerTarget(_ *C.TF_Server) *C.char { return nil }

//export TF_DeleteServer
func TF_DeleteServer(server *C.TF_Server) { deleteObject(server) }
