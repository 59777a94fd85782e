package timer

import (
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// precise is a timerfd. It is waited for in the runtime's poller, so waiting holds no thread.
//
// It is never read, since setting it clears it. A read would also wake the
// runtime's monitor thread, which then wakes every 20µs for a while.
type precise struct {
	file *os.File
	raw  syscall.RawConn

	// These pass arguments to the call on raw, whose closure is made only once.
	deadline time.Time
	err      error
	arm      func(fd uintptr) (done bool)
}

func newPrecise() *precise {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil
	}
	p := &precise{file: os.NewFile(uintptr(fd), "timerfd")}
	p.raw, _ = p.file.SyscallConn() // fails only for a nil file
	p.arm = func(fd uintptr) bool {
		wait := time.Until(p.deadline)
		if wait <= 0 {
			return true
		}
		p.err = unix.TimerfdSettime(int(fd), 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(wait.Nanoseconds())}, nil)
		return p.err != nil
	}
	return p
}

func (p *precise) sleep(deadline time.Time) error {
	p.deadline, p.err = deadline, nil
	if err := p.raw.Read(p.arm); err != nil {
		return err
	}
	return p.err
}

func (p *precise) close() { _ = p.file.Close() }

// Doze lets events gather for a moment where the process has one core, since waking for each costs more than dealing
// with it. Nothing else runs meanwhile. With more cores it returns at once, as another thread would wake in our place.
func Doze(d time.Duration) (dozed bool) {
	if d <= 0 || runtime.NumCPU() > 1 {
		return false
	}
	length := unix.NsecToTimespec(d.Nanoseconds())
	_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&length)), 0, 0) // a signal only makes it shorter
	return true
}
