//go:build !linux

// Command sizes measures what large inputs cost `overload`.
package main

import "log"

func main() { log.Fatal("this benchmark reads /proc, and needs Linux") }
