// Package bench measures infersweep against its speed and memory targets. Run it
// with `make bench` on a quiet machine; docs/performance.md has the results.
package bench
