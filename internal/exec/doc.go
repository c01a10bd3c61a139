// Package exec compiles requests into plans and runs them.
//
// An [Engine] belongs to a session. A [Program] is one combination of feeds, fetches and targets, and holds a plan
// for each combination of feed shapes that recurs. A plan is a list of steps over numbered slots, with attributes
// parsed and kernels chosen; a frame is the slots and calls that one run of a plan needs, and is reused.
//
// Most plans run their steps in order. Those with Switch and Merge, blocking ops or partial feeding run as dataflow.
// Either way one goroutine drives a run, and parallelism is inside kernels.
package exec
