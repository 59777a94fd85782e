package runner

import (
	"errors"
	"fmt"
	"os"

	"github.com/overload/overload/faults"
)

// authority signs for the proxies of one stage, and keeps its certificate at ${ca_file} while that lasts.
type authority struct {
	*faults.Authority
	path string
}

// create does nothing if there is no path, or an authority already.
func (a *authority) create(path string) (err error) {
	if path == "" || a.Authority != nil {
		return nil
	}
	if a.Authority, err = faults.NewAuthority(); err != nil {
		return err
	}
	// The folder is shared with other users, so a file that is there already is not ours to write to.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err == nil {
		a.path = path
		_, err = file.Write(a.PEM())
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot write ${ca_file}: %w: set TMPDIR to a folder that can be written", err)
	}
	return nil
}

func (a *authority) remove() {
	if a.path != "" {
		_ = os.Remove(a.path) // one that stays holds no key
	}
	*a = authority{}
}
