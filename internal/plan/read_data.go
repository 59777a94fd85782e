package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/overload/overload/attack"
	"github.com/overload/overload/internal/datafile"
	"github.com/overload/overload/internal/plan/secrets"
	"github.com/overload/overload/internal/suggest"
)

// dataFile is an entry of data.
type dataFile struct {
	*datafile.Table
	path string
}

func (f dataFile) place(row int) string { return fmt.Sprintf("%s:%d", f.path, f.Line(row)) }

// data is made on first use: without it, ${data.…} in a body file is plain text.
func (r *reader) data() *attack.Data {
	if r.plan.Config.Data == nil {
		r.plan.Config.Data = new(attack.Data)
		r.secrets.AddCaptured(r.plan.Config.Data)
	}
	return r.plan.Config.Data
}

func (r *reader) readData(n *yaml.Node) {
	for _, e := range r.named(n, "data file", maxNamed) {
		if file, ok := r.dataFile(e.value); ok {
			r.tables[e.name] = file
			r.data().Add("data."+e.name, file.Table, secrets.NamesCredential)
		} else {
			r.broken["data."+e.name] = true
		}
	}
}

// dataFile reads a file once for all variants.
func (r *reader) dataFile(n *yaml.Node) (dataFile, bool) {
	path, ok := r.path(n)
	if !ok {
		return dataFile{}, false
	}
	if r.source.tables[path] == nil {
		table, err := datafile.Read(path)
		if !r.check(n, err) {
			return dataFile{}, false
		}
		r.source.tables[path] = table
	}
	r.plan.Files = append(r.plan.Files, path)
	return dataFile{r.source.tables[path], path}, true
}

// column fills in ${data.NAME.COLUMN} or ${setup.NAME.CAPTURE}.
func (r *reader) column(kind, name string) (value, error) {
	table, column, _ := strings.Cut(name, ".")
	reference := kind + "." + table + "." + strings.ReplaceAll(column, " ", "_")
	earlier := slices.IndexFunc(r.plan.Setup, func(s Setup) bool { return s.Request.Name == table })
	_, isFile := r.tables[table]
	switch {
	case r.broken[kind+"."+table]:
		return value{}, errReported
	case column == "":
		return value{}, fmt.Errorf("${%s.%s} names no value: write ${data.NAME.COLUMN} or ${setup.NAME.CAPTURE}", kind, name)
	case kind == "data" && len(r.tables) == 0:
		return value{}, fmt.Errorf("${%s} needs a file: add `data: {%s: FILE}` to a plan", reference, table)
	case kind == "data" && !isFile:
		return value{}, suggest.Unknown("data file", table, slices.Sorted(maps.Keys(r.tables)))
	case kind == "data":
	case earlier < 0:
		var names []string
		for _, s := range r.plan.Setup {
			names = append(names, s.Request.Name)
		}
		return value{}, fmt.Errorf("${%s} needs a setup request that comes before it: %w", reference, suggest.Unknown("name", table, names))
	case r.plan.Setup[earlier].each.Table != nil:
		return value{}, fmt.Errorf("%s runs for each row, so its captures are columns: write ${%s.%s}", table, r.plan.Setup[earlier].Table, column)
	case len(r.plan.Setup[earlier].Captures) == 0:
		return value{}, fmt.Errorf("%s captures nothing: give it `capture: {%s: {field: PATH}}`", table, column)
	}
	return perRequest(reference), r.data().Check(reference)
}

// placeRow adds the file and the line to an error about a row.
func (r *reader) placeRow(err error) error {
	if bad, ok := errors.AsType[*attack.HeaderValueError](err); ok {
		return fmt.Errorf("%s: %w", r.tables[strings.TrimPrefix(bad.Table, "data.")].place(bad.Row), bad)
	}
	return err
}
