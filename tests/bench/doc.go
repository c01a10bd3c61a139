// Package bench holds the benchmarks of whole graphs:
//
//	go test ./tests/bench -bench .
//
// They need nothing but Go. scripts/compare.py times the same networks beside TensorFlow.
package bench
