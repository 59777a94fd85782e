//go:build !linux

// Command shards sends one plan from several hosts.
package main

import "log"

func main() { log.Fatal("the hosts are network namespaces, which need Linux") }
