// Package plans runs plans from Go, and holds the ready-made ones. For tests, see
// [github.com/overload/overload/plans/plantest].
package plans

import "embed"

// FS has the plans, by their file names.
//
//go:embed *.yaml
var FS embed.FS
