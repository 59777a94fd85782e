package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Each function here lists one part of what programs can depend on, a line for each fact.

func goNames(t *testing.T) (facts []string) {
	const module = "github.com/overload/overload/"
	public := []string{module + "assert", module + "attack", module + "faults", module + "history", module + "plans"}
	if testing.Short() {
		t.Skip("it runs the compiler")
	}
	listing, err := exec.Command("go", append([]string{"list", "-export", "-f", "{{.Export}}"}, public...)...).Output()
	must(t, err)
	for i, file := range strings.Split(strings.TrimSpace(string(listing)), "\n") {
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", func(string) (io.ReadCloser, error) { return os.Open(file) }).Import(public[i])
		must(t, err)
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				facts = append(facts, declared(pkg.Name()+"."+name, pkg.Scope().Lookup(name))...)
			}
		}
	}
	return facts
}

func declared(name string, object types.Object) (facts []string) {
	typ := object.Type()
	switch o := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("const %s %s = %s", name, typeText(typ), o.Val().ExactString())}
	case *types.Var, *types.Func:
		return []string{name + " " + typeText(typ)}
	}
	if fields, isStruct := typ.Underlying().(*types.Struct); isStruct {
		for field := range fields.Fields() {
			if field.Exported() {
				facts = append(facts, fmt.Sprintf("field %s.%s %s", name, field.Name(), typeText(field.Type())))
			}
		}
		facts = append(facts, "type "+name+" struct")
	} else {
		facts = append(facts, "type "+name+" "+typeText(typ.Underlying()))
	}
	if types.Comparable(typ) {
		facts = append(facts, "comparable "+name)
	}
	for receiver, of := range map[string]types.Type{name: typ, "*" + name: types.NewPointer(typ)} {
		for method := range types.NewMethodSet(of).Methods() {
			if method.Obj().Exported() {
				facts = append(facts, fmt.Sprintf("method (%s).%s %s", receiver, method.Obj().Name(), typeText(method.Type())))
			}
		}
	}
	return facts
}

var (
	parameterName = regexp.MustCompile(`(\(|, )\w+ `)
	loneResult    = regexp.MustCompile(`\) \(([^,()]*)\)`)
)

// typeText leaves out the names of parameters and results, which no caller depends on.
func typeText(typ types.Type) string {
	return loneResult.ReplaceAllString(parameterName.ReplaceAllString(types.TypeString(typ, (*types.Package).Name), "$1"), ") $1")
}

var (
	helpEntry = regexp.MustCompile(`(?m)^   (\S.*?)  `)
	helpFlag  = regexp.MustCompile(`(--?[\w-]+)( [^\s\[-])?`)
)

func commandsAndFlags(t *testing.T) (facts []string) {
	help := func(heading string, args ...string) [][]string {
		output, err := command(t, append(args, "--help")...).Output()
		must(t, err)
		_, section, _ := strings.Cut(string(output), heading)
		return helpEntry.FindAllStringSubmatch(section, -1)
	}
	for _, entry := range help("COMMANDS:") {
		name, _, _ := strings.Cut(entry[1], ",")
		if facts = append(facts, name); name == "help" || name[0] == '-' {
			continue
		}
		for _, option := range help("OPTIONS:", name) {
			if strings.HasPrefix(option[1], "--help") {
				continue // it has just worked, though the library does not always list it
			}
			for _, flag := range helpFlag.FindAllStringSubmatch(option[1], -1) {
				fact := name + " " + flag[1]
				if flag[2] != "" {
					fact += " VALUE"
				}
				if facts = append(facts, fact); strings.Contains(option[1], "[ -") {
					facts = append(facts, fact+", repeated")
				}
			}
		}
	}
	demos, err := command(t, "demo", "--list").Output()
	must(t, err)
	for line := range strings.Lines(string(demos)) {
		facts = append(facts, "demo "+strings.Fields(line)[0])
	}
	readyMade, _ := filepath.Glob(repoFile("plans/*.yaml"))
	for _, path := range readyMade {
		facts = append(facts, "run "+strings.TrimSuffix(filepath.Base(path), ".yaml"))
	}
	return facts
}

var (
	alternative = regexp.MustCompile(`\.(\d+|anyOf|properties|\$defs)\b`)
	typed       = regexp.MustCompile(`\.(type|\$ref)$`)
	listed      = regexp.MustCompile(`\.(enum|const)$`)
)

// schemaFields covers the keys of plans and the fields of reports, since other tests hold the schemas to the code.
func schemaFields(t *testing.T) (facts []string) {
	for _, name := range []string{"plan", "report", "probe"} {
		data, err := os.ReadFile(repoFile("schema/" + name + ".schema.json"))
		must(t, err)
		for path, value := range leaves(t, data) {
			switch path = name + alternative.ReplaceAllString(path, ""); {
			case name == "plan" && typed.MatchString(path): // what we read may come to take more types, unlike what we write
				facts = append(facts, typed.ReplaceAllString(path, ""))
			case listed.MatchString(path), typed.MatchString(path), name != "plan" && strings.HasSuffix(path, ".required"):
				facts = append(facts, path+" "+value)
			}
		}
	}
	return facts
}

var metricName = regexp.MustCompile(`(?m)^# TYPE ((?:lab|overload|toxiproxy)_.*)`)

// routes gives the status of each call to the proxy's API and to the lab, with the fields or metrics of its reply.
func routes(t *testing.T) (facts []string) {
	const proxy, toxic = `{"name": "db", "listen": "127.0.0.1:0", "upstream": "127.0.0.1:1"}`, `{"name": "slow", "type": "latency", "attributes": {"latency": 5}}`
	for server, calls := range map[string][]string{
		"lab --listen": {"GET /healthz", "GET /work", "GET /call", "GET /metrics"},
		"proxy --api": {
			"GET /version", "GET /proxies/db", "POST /proxies " + proxy, "POST /proxies " + proxy, "GET /proxies", "GET /proxies/db", "GET /metrics",
			"POST /proxies/db/toxics " + toxic, "GET /proxies/db/toxics", "GET /proxies/db/toxics/slow",
			`POST /proxies/db/toxics/slow {"toxicity": 0.5}`, `PATCH /proxies/db/toxics/slow {"toxicity": 1}`, "DELETE /proxies/db/toxics/slow",
			`POST /proxies/db {"enabled": false}`, `PATCH /proxies/db {"enabled": true}`, "POST /reset", "DELETE /proxies/db", "POST /populate [" + proxy + "]",
		},
	} {
		origin := listening(t, command(t, append(strings.Fields(server), "127.0.0.1:0")...))
		for _, call := range calls {
			parts := strings.SplitN(call+" ", " ", 3)
			request, err := http.NewRequestWithContext(t.Context(), parts[0], origin+parts[1], strings.NewReader(parts[2]))
			must(t, err)
			response, err := http.DefaultClient.Do(request)
			must(t, err)
			body, err := io.ReadAll(response.Body)
			response.Body.Close()
			must(t, err)
			fact := fmt.Sprint(strings.Fields(server)[0], " ", parts[0], " ", parts[1], " ", response.StatusCode)
			facts = append(facts, fact)
			for _, metric := range metricName.FindAllSubmatch(body, -1) {
				facts = append(facts, fact+" "+string(metric[1]))
			}
			if json.Valid(body) {
				for path := range leaves(t, body) {
					facts = append(facts, fact+" "+path)
				}
			}
		}
	}
	return facts
}

var loopbackAddress = regexp.MustCompile(`127\.0\.0\.1:[1-9]\d*`)

// listening starts a server for the length of the test, and gives the origin that it announces.
func listening(t *testing.T, server *exec.Cmd) string {
	t.Helper()
	log, err := server.StderrPipe()
	must(t, err)
	server.Stdout = server.Stderr
	must(t, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if address := loopbackAddress.FindString(lines.Text()); address != "" {
			return "http://" + address
		}
	}
	t.Fatalf("%s never listened", server)
	return ""
}
