package service

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// Finding children means reading every process of the machine, so it is done less often than reading memory.
const treeInterval = time.Second

// tree is a process and its descendants. One that was seen stays a member after its parent has gone.
type tree struct {
	mu      sync.Mutex
	members map[int32]*process.Process
	parents map[int32]int32 // of every process at the last scan
	fresh   time.Time
}

func newTree(root int) *tree {
	t := &tree{members: map[int32]*process.Process{}}
	t.add(int32(root))
	return t
}

func (t *tree) add(pid int32) bool {
	p, err := process.NewProcess(pid)
	if err == nil {
		t.members[pid] = p
	}
	return err == nil
}

func (t *tree) refresh() []*process.Process {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.scan()
	return slices.Collect(maps.Values(t.members))
}

func (t *tree) scan() {
	t.fresh = time.Now()
	maps.DeleteFunc(t.members, func(_ int32, p *process.Process) bool { return !running(p) })
	pids, _ := process.Pids() // without the list, the members that we know are all there is
	parents, children := map[int32]int32{}, map[int32][]int32{}
	for _, pid := range pids {
		// A stranger never becomes a descendant, so its parent is read once. That of a member's child is never taken on trust.
		parent, known := t.parents[pid]
		if !known || t.members[parent] != nil {
			var err error
			if parent, err = (&process.Process{Pid: pid}).Ppid(); err != nil {
				continue
			}
		}
		parents[pid], children[parent] = parent, append(children[parent], pid)
	}
	t.parents = parents
	for queue := slices.Collect(maps.Keys(t.members)); len(queue) > 0; queue = queue[1:] {
		for _, child := range children[queue[0]] {
			if t.members[child] == nil && t.add(child) {
				queue = append(queue, child)
			}
		}
	}
}

// current gives the members as they were at most treeInterval ago.
func (t *tree) current() []*process.Process {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.fresh) >= treeInterval {
		t.scan()
	}
	return slices.Collect(maps.Values(t.members))
}

func (t *tree) resident() (uint64, error) {
	var total uint64
	for _, p := range t.current() {
		if memory, err := p.MemoryInfo(); err == nil {
			total += memory.RSS
		}
	}
	if total == 0 {
		return 0, errors.New("its memory cannot be read")
	}
	return total, nil
}

// running compares start times, so it is false for a stranger that was given the same id.
func running(p *process.Process) bool {
	is, err := p.IsRunning()
	return is && err == nil
}

func killAll(members []*process.Process) {
	for _, p := range members {
		if running(p) {
			_ = p.Kill() // it may have ended meanwhile
		}
	}
}
