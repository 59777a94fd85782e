//go:build !linux

package attack

// dormant holds nothing here: every connection has a goroutine.
type dormant struct{}

func (*dormant) hold(*conn) bool { return false }
func (*dormant) release(*conn)   {}
