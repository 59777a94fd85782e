package history

import (
	"os"
	"sync"
)

// spill is a temporary file that holds packed parts, so that a run's memory does not grow with its phases.
// It has a lock of its own, since no request may wait on the disk to be recorded.
type spill struct {
	mu     sync.Mutex
	file   *os.File
	size   int64
	named  bool // Windows removes no open file
	closed bool
}

// extent is a place in the spill.
type extent struct{ at, size int64 }

func (s *spill) write(data []byte) (where extent, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return where, os.ErrClosed
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "overload-history"); err != nil {
			return where, err
		}
		s.named = os.Remove(s.file.Name()) != nil
	}
	where = extent{s.size, int64(len(data))}
	if _, err = s.file.WriteAt(data, where.at); err == nil {
		s.size += where.size
	}
	return where, err
}

func (s *spill) read(where extent) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	data := make([]byte, where.size)
	_, err := s.file.ReadAt(data, where.at)
	return data, err
}

func (s *spill) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		_ = s.file.Close()
	}
	if s.named {
		_ = os.Remove(s.file.Name())
	}
	s.closed, s.named = true, false
}
