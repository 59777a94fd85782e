// Package bench is what the benchmarks share: their flags, a measured process, and a figure beside its target. It needs Linux.
package bench
