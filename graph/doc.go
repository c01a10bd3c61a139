// Package graph holds a computation as operations joined by tensors and control edges, together with the functions
// that they call.
//
// An operation is checked as it is added: its attributes against its signature, its inputs' types, and its inputs'
// shapes as far as they are known. Package op has a typed constructor for every op, package importer reads GraphDef
// files, and package session runs graphs.
//
// A graph is safe for concurrent use. Operations can be edited but never removed; a session's next run sees every
// addition and edit. Whatever fails leaves the graph as it was.
package graph
