//go:build !unix

package testserver

import "syscall"

func dropRoot(*syscall.SysProcAttr, string) error { return nil }
