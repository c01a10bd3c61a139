// Package bench holds the benchmarks of how importing, planning and looping scale:
//
//	go test ./tests/bench -bench .
//
// They need nothing but Go. scripts/speed times whole networks beside TensorFlow.
package bench
