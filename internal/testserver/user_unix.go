//go:build unix

package testserver

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// nobody is the user and group of that name on Linux.
const nobody = 65534

// dropRoot makes a process of root's run as nobody, and hands it the folder.
func dropRoot(attributes *syscall.SysProcAttr, dir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	// The folder itself goes last, so that nothing in it can change while we walk.
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		return os.Lchown(path, nobody, nobody)
	})
	if err != nil {
		return err
	}
	return os.Lchown(dir, nobody, nobody)
}
