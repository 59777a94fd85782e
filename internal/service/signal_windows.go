package service

import "github.com/shirou/gopsutil/v4/process"

// ParseSignal lets only KILL through on Windows, which needs none of these.

func (*group) signalLeader(string)       {}
func (*group) signalAll(string)          {}
func (*group) freeze([]*process.Process) {}
func (*group) thaw([]*process.Process)   {}
