package plan

import (
	"strings"
	"testing"
)

type badPlan struct {
	text  string
	line  int
	words string
}

func testBad(t *testing.T, plans map[string]badPlan) {
	for name, bad := range plans {
		t.Run(name, func(t *testing.T) {
			_, err := read(bad.text)
			wantProblem(t, err, bad.line, bad.words)
		})
	}
}

// top is a plan whose second line is the given one.
func top(line string) string { return head + line + "\n" + tail }

// load is a plan whose one phase, on line 2, has the given keys.
func load(keys string) string { return head + "phases: [{" + keys + "}]\n" }

func TestBadDocuments(t *testing.T) {
	testBad(t, map[string]badPlan{
		"empty":            {"# nothing\n", 0, "the file is empty"},
		"a list":           {"- a\n", 1, "not a plan"},
		"two documents":    {head + tail + "---\n" + head, 3, "a file holds one plan"},
		"tab":              {head + "phases:\n\t- burst: 1\n", 3, "use spaces"},
		"fence":            {"```yaml\n" + head + tail + "```\n", 1, "Markdown fence"},
		"no-break space":   {"name:\u00a0a\n" + head + tail, 1, "U+00A0"},
		"bare reference":   {load("rate: ${var.r}, duration: 1s"), 2, "needs quotes"},
		"colon in a value": {top("name: a: b"), 2, "put quotes around"},
		"Latin-1":          {top("name: caf\xe9"), 0, "save the file as UTF-8"},
		"misspelt key":     {top("timout: 1s"), 2, `did you mean "timeout"?`},
		"foreign key":      {top("scenarios: 1"), 2, "use one of name, vars"},
		"misplaced key":    {top("assert: queue_bounded"), 2, "a key of a phase, not of a plan"},
		"no space":         {load("burst:1"), 2, `put a space after "burst:"`},
		"key twice":        {top("target: http://127.0.0.1:2/"), 2, "on line 1 too"},
		"key in two cases": {top("Target: http://127.0.0.1:2/"), 2, "given twice"},
		"map for a value":  {top("timeout: {a: 1}"), 2, "expected a single value, and found a map"},
		"value for a map":  {top("services: api"), 2, "expected a map"},
		"no phases":        {head, 1, "a plan needs phases"},
		"phases as a map":  {head + "phases: {burst: 1}\n", 2, "expected a list of phases"},
		"empty name":       {top(`name: ""`), 2, "one line"},
	})
}

func TestBadTargetsAndConnections(t *testing.T) {
	target := func(url string) string { return "target: " + url + "\n" + tail }
	testBad(t, map[string]badPlan{
		"no target":         {tail, 1, "add `target: URL`"},
		"no scheme":         {target("localhost:8080/a"), 1, "write http://localhost:8080/a"},
		"public name":       {target("svc.test/a"), 1, "write https://svc.test/a"},
		"one slash":         {target("http:/localhost"), 1, "write http://localhost"},
		"other scheme":      {target("ws://localhost"), 1, "not an http:// or https://"},
		"space":             {target("http://localhost/a b"), 1, "%20"},
		"port":              {target("http://localhost:70000/"), 1, "1 to 65535"},
		"no host":           {target("http:///a"), 1, "no valid host"},
		"unused target":     {request("url: http://127.0.0.1:2/"), 1, "no request goes there"},
		"no unit":           {top("timeout: 2"), 2, "write 2s or 2ms"},
		"no time":           {top("timeout: 0s"), 2, "out of range"},
		"fraction":          {top("max_in_flight: 0.5"), 2, "not a whole number"},
		"rejection":         {top("rejections: [503, timeout]"), 2, "or refused or reset"},
		"protocol":          {top("protocol: http3"), 2, `did you mean "http1"?`},
		"boolean":           {top("keep_alive: maybe"), 2, "neither true nor false"},
		"http2 unshared":    {top("keep_alive: false\nprotocol: http2"), 2, "needs keep-alive"},
		"URL for address":   {top("connect_to: http://127.0.0.1:2/a"), 2, "write 127.0.0.1:2"},
		"two ways there":    {top("unix_socket: s\nconnect_to: 127.0.0.1:2"), 2, "not to both"},
		"missing CA":        {top("tls: {ca_file: missing.pem}"), 2, "cannot read missing.pem"},
		"CA that is none":   {top("tls: {ca_file: plan.go}"), 2, "no certificate in PEM form"},
		"key alone":         {top("tls: {key_file: plan.go}"), 2, "needs its certificate"},
		"cert that is none": {top("tls: {cert_file: plan.go}"), 2, "not a certificate"},
	})
}

func TestBadRequests(t *testing.T) {
	testBad(t, map[string]badPlan{
		"name with a dot":   {top("requests: {a.b: {url: /}}"), 2, "cannot name a request"},
		"no slash":          {request("url: list"), 4, "write /list"},
		"path alone":        {"requests: {a: {url: /a}}\n" + tail, 1, "give the plan a target"},
		"method":            {request("method: GET /"), 4, "not a method"},
		"two bodies":        {request("body: a", "body_file: plan.go"), 5, "not both"},
		"JSON unquoted":     {request(`body: {"a": 1}`), 4, "put it in quotes"},
		"header name":       {request("headers: {a b: c}"), 4, "not a header's name"},
		"header no value":   {request("headers: {X-A: }"), 4, `write ""`},
		"header line break": {request(`headers: {X-A: "a\nb"}`), 4, "line break"},
		"weight":            {request("weight: 0"), 4, "use 1 to"},
		"status":            {request("expect: ok"), 4, "such as 200 or 2xx"},
		"reply key":         {request("expect: {status: 200, body_contain: a}"), 4, `did you mean "body_contains"?`},
		"empty text":        {request(`expect: {status: 200, body_contains: ""}`), 4, "every reply"},
		"empty degraded":    {request("degraded: {}"), 3, "degraded"},
		"retry":             {request("retry: {backoff: 1s}"), 4, "needs attempts"},
		"missing file":      {top("requests_file: missing.txt"), 2, "missing.txt"},
	})
}

func TestBadPhases(t *testing.T) {
	testBad(t, map[string]badPlan{
		"no load":        {load("name: a"), 2, "needs a rate and a duration"},
		"no duration":    {load("rate: 1/s"), 2, "needs a duration"},
		"misspelt rate":  {load("rat: 1/s, duration: 1s"), 2, `did you mean "rate"?`},
		"rate no unit":   {load("rate: 300, duration: 1s"), 2, "write 300/s"},
		"negative":       {load("rate: -1/s, duration: 1s"), 2, "not a rate"},
		"bare multiple":  {load("rate: 3x, duration: 1s"), 2, "write 3x capacity"},
		"half a ramp":    {load("rate: 1..5/s, duration: 1s"), 2, "write 1/s"},
		"under one":      {load("rate: 1/m, duration: 1s"), 2, "not one request"},
		"only a pause":   {load("rate: 0/s, duration: 1s"), 1, "no phase sends a request"},
		"rate and burst": {phase("burst: 5"), 3, "make two phases"},
		"burst arrivals": {load("burst: 5, arrivals: poisson"), 2, "takes no arrivals"},
		"named twice":    {head + "phases:\n- {name: a, burst: 1}\n- {name: a, burst: 1}\n", 4, "on line 3 too"},
		"empty compare":  {phase("compare: {}"), 5, "names no variant"},
		"two compares":   {head + "phases:\n- {burst: 1, compare: {a: }}\n- {burst: 1, compare: {b: }}\n", 4, "takes only one"},
		"compare faults": {phase("faults: {target: hang}", "compare: {a: }"), 3, "move these faults into each variant"},
	})
}

func TestBadChecks(t *testing.T) {
	const proxy = "proxies: {db: {upstream: '127.0.0.1:2'}}\n"
	testBad(t, map[string]badPlan{
		"unknown check":   {phase("assert:", "- queue_bounded", "- queue_bound"), 7, `did you mean "queue_bounded"?`},
		"unknown setting": {phase("assert:", "- rejections_fast: {p9: 1s}"), 6, `did you mean "p99"?`},
		"no unit":         {phase("assert: ok.p99 <= 200"), 5, "200ms"},
		"wrong unit":      {phase("assert: ok.p99 <= 5%"), 5, "duration"},
		"unknown phase":   {phase("assert: ok.p99 <= 2x phase.calm"), 5, `phase "calm"`},
		"unknown request": {phase("assert: request.list.ok.share > 1%"), 5, `request "list"`},
		"empty":           {phase("assert:", "-"), 6, "empty"},
		"two in one":      {phase("assert:", "- queue_bounded:", "  max_held: 3"), 6, "a `- ` of its own"},
		"unobservable":    {phase("faults: {db: refuse}", "assert: proxy.db.calls < 9") + proxy, 6, "reset"},
		"in every variant": {
			phase("compare: {a: , b: }", "assert: nonsense"), 6, `unknown check "nonsense"`,
		},
	})
}

func TestBadFaultsAndProxies(t *testing.T) {
	const proxy = "proxies: {db: {upstream: '127.0.0.1:2'}}\n"
	testBad(t, map[string]badPlan{
		"misspelt fault":  {phase("faults: {target: {latncy: 1s}}"), 5, `did you mean "latency"?`},
		"fault no unit":   {phase("faults: {target: {latency: 200}}"), 5, "200ms"},
		"no proxy named":  {phase("faults: refuse"), 5, "faults: {target: refuse}"},
		"fault as proxy":  {phase("faults: {latency: 1s}"), 5, "name the proxy that latency goes on"},
		"unknown proxy":   {phase("faults: {dbs: hang}") + proxy, 5, `did you mean "db"?`},
		"service":         {phase("faults: {api: hang}") + "services: {api: {run: api}}", 5, "is a service"},
		"http on tcp":     {phase("faults: {db: {status: 503}}") + proxy, 5, "set the proxy's protocol to http"},
		"no fault":        {phase("faults: {target: }"), 5, "no fault is given"},
		"no upstream":     {top("proxies: {db: }"), 2, "needs upstream"},
		"no port":         {top("proxies: {db: {upstream: localhost}}"), 2, "not a host:port"},
		"calls itself":    {top("proxies: {db: {upstream: '${proxy.db}'}}"), 2, "would call itself"},
		"same address":    {top("proxies:\n  a: &p {listen: 'h:2', upstream: 'h:3'}\n  b: *p"), 4, "listen on the same address"},
		"uncounted, tcp":  {top("proxies: {db: {upstream: 'h:2', uncounted: /healthz}}"), 2, "add `protocol: http`"},
		"uncounted":       {top("proxies: {db: {upstream: 'h:2', protocol: http, uncounted: [/up, healthz]}}"), 2, "not one whole path"},
		"correlate":       {top("proxies: {db: {upstream: 'h:2', correlate: X-Id}}"), 2, "add `protocol: http`"},
		"target upstream": {top("proxies: {target: {upstream: 'h:2'}}"), 2, "takes no upstream"},
		"target https":    {"target: https://localhost/\nproxies: {target: {protocol: http}}\n" + tail, 2, "make it tcp"},
		"target socket":   {phase("faults: {target: hang}") + "unix_socket: s", 5, "unix_socket"},
		"two servers":     {phase("faults: {target: hang}") + "requests: {a: , b: {url: 'http://127.0.0.1:2'}}", 5, "go to several"},
	})
}

func TestBadServicesAndGauges(t *testing.T) {
	testBad(t, map[string]badPlan{
		"no command":    {top("services: {a: {dir: .}}"), 2, "needs run"},
		"empty command": {top("services: {a: {run: []}}"), 2, "empty"},
		"open quote":    {top(`services: {a: {run: 'a "b'}}`), 2, "quote is left open"},
		"shell":         {top("services: {a: {run: make && ./a}}"), 2, "[sh, -c, 'COMMAND']"},
		"assignment":    {top("services: {a: {run: PORT=1 ./a}}"), 2, "put it under env"},
		"env":           {top("services: {a: {run: a, env: {A=1}}}"), 2, "`A: VALUE`"},
		"ready":         {top("services: {a: {run: a, ready: soon}}"), 2, "neither a URL nor a host:port"},
		"gauge no URL":  {top("gauges: {g: {metric: m}}"), 2, "needs url"},
		"gauge both":    {top("gauges: {g: {url: /m, metric: m, field: f}}"), 2, "either metric"},
		"gauge query":   {top("gauges: {g: {url: /m, metric: sum(m)}}"), 2, "not a metric"},
	})
}

func TestEveryProblemComesAtOnceInOrder(t *testing.T) {
	_, err := read("phases:\n- burst: x\ntimeout: 1\ntarget: nowhere\n")
	if err == nil {
		t.Fatal("the plan was accepted")
	}
	var places []string
	for line := range strings.Lines(err.Error()) {
		places = append(places, strings.Fields(line)[0])
	}
	if got := strings.Join(places, " "); got != "p.yaml:2: p.yaml:3: p.yaml:4:" {
		t.Errorf("got %v", err)
	}
}
