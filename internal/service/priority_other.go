//go:build !linux

package service

import "os/exec"

func startLower(cmd *exec.Cmd) error { return cmd.Start() }

func lowerSessions(*tree, <-chan struct{}) {}
