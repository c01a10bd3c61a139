// Package cluster speaks the protocol of TensorFlow's distributed runtime, so that Weft and TensorFlow can be each
// other's clients, masters and workers.
//
// [Connect] makes a session run on a cluster. A [Server] is one task of a cluster: the master of the sessions that
// connect to it, and a worker for any master.
//
// The protocol has no authentication, and a task runs whatever graph it is sent. So a server binds only the address
// that its cluster names, denies file access without [WithFiles], and with [WithTLS] talks only to those who hold a
// certificate.
package cluster
