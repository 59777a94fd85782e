package plan

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/attack"
)

func readWithData(t *testing.T, text string) (*Plan, error) {
	dir := writeFiles(t, map[string]string{
		"users.csv": "id,First Name,note,password\n1,Ann,plain,hush-one\n\n2,Bob,\"two\nlines\",hush-two\n",
		"torn.csv":  "id,name\n1,a\n2,b,c\n",
		"body.json": `{"id": ${data.users.idd}}`,
	})
	p, err := Read(Source{File: "p.yaml", Dir: dir, Data: []byte(text)})
	if problems, ok := err.(Problems); ok { //nolint:errorlint // Read never wraps it
		for i := range problems {
			problems[i].Message = strings.ReplaceAll(problems[i].Message, dir+string(filepath.Separator), "")
		}
	}
	return p, err
}

func TestProblemsWithTraffic(t *testing.T) {
	// Each puts what it is given on line 3.
	after := func(first, line string) string { return head + first + "\n" + line + "\n" + tail }
	uses := func(keys string) string { return after("data: {users: users.csv}", "requests: {a: {"+keys+"}}") }
	setup := func(steps string) string { return after("data: {users: users.csv}", "setup: {"+steps+"}") }
	phase := func(keys string) string {
		return head + "requests: {orders: }\nphases: [{duration: 1s, " + keys + "}]\n"
	}
	const token = "capture: {token: {field: token}}"
	for text, want := range map[string]string{
		uses(`url: "/${data.users.idd}"`):          `users.csv:1: unknown column "idd": did you mean "id"?`,
		uses(`body_file: body.json`):               `users.csv:1: unknown column "idd"`,
		uses(`url: "/${data.user.id}"`):            `did you mean "users"?`,
		uses(`url: "/${data.users}"`):              "names no value",
		uses(`url: "${data.users.id}"`):            "cannot give the host or a slash",
		uses(`headers: {A: "${data.users.note}"}`): "users.csv:4: note holds a line break",
		uses(`url: "/${random:1-5}"`):              "such as ${random:1..5000}",
		uses(`url: "/${random:5..1}"`):             "runs backward",
		uses(`url: "/${setup.login.token}"`):       "needs a setup request that comes before it",
		uses(`timeout: "${data.users.id}"`):        "works only in the URL, headers and body",
		uses(`rejected: {}`):                       "rejected describes nothing",
		uses(`rehost: true`):                       "there is no such file",
		uses(`every: 1s`):                          "is a key of a setup",

		after("requests: {a: {url: '/${data.t.id}'}}", "data: {t: torn.csv}"): "torn.csv:3:",
		after("requests: {a: {url: '/${data.t.id}'}}", "data: {t: gone.csv}"): "gone.csv",
		after("protocol: http2", "requests: {a: {keep_alive: false}}"):        "needs keep-alive",

		setup(`a: {each: user, ` + token + `}, b: {url: "/${data.users.token}"}`): `did you mean "users"?`,
		setup(`a: {each: users, ` + token + `}, b: {url: "/${setup.a.token}"}`):   "write ${data.users.token}",
		setup(`a: {each: users, ` + token + `}, b: {url: "/${data.users.tokn}"}`): `did you mean "token"?`,
		setup(`a: {` + token + `}, b: {url: "/${setup.a.tokn}"}`):                 `did you mean "token"?`,
		setup(`b: {url: "/${setup.a.token}"}, a: {` + token + `}`):                "comes before it",
		setup(`a: {each: users, capture: {id: {field: id}}}`):                     "has a column id already",
		setup(`a: {capture: {token: auth.token}}, b: {url: "/${setup.a.token}"}`): "say where the capture token is",
		setup(`a: {capture: {token: {field: $.token}}}`):                          "write token",
		setup(`a: {every: 1ms}`): "out of range",

		phase("rate: {order: 5/s}"):                        `unknown request "order": did you mean "orders"?`,
		phase("rate: {orders: 5}"):                         "5/s",
		phase("rate: {}"):                                  "names no request",
		phase("rate: 5/s, abandon: {share: 5%}"):           "it needs after",
		phase("rate: 5/s, abandon: {after: 5s}"):           "none would be abandoned",
		phase("rate: 5/s, abandon: {after: 1s, share: 1}"): "write 1%",
	} {
		_, err := readWithData(t, text)
		wantProblem(t, err, 3, want)
	}
}

const traffic = head + `keep_alive: false
connect_to: 127.0.0.1:3
data: {users: users.csv}
setup:
  login: {url: "http://127.0.0.1:2/login", each: users, every: 4m, timeout: 9s, capture: {token: {cookie: sid}}}
requests:
  orders:
    url: "/${data.users.first name}/${random: 1 .. 5}?a=$${data.users.id}"
    keep_alive: true
    rejected: {body_contains: busy}
  health: {timeout: 1s}
phases:
  - rate: {orders: 1x..3x capacity, health: 10/s}
    duration: 10s
    abandon: {after: 50ms, share: 30%}
`

func TestReadTraffic(t *testing.T) {
	p, err := readWithData(t, traffic)
	if err != nil {
		t.Fatal(err)
	}
	if err := fitSchema(t, traffic); err != nil {
		t.Error(err)
	}
	orders, run := p.Config.Requests[0], p.Skeleton(p.Variants[0])
	if orders.Targets[0].URL != "http://127.0.0.1:1/${data.users.first_name}/${random:1..5}?a=$${data.users.id}" || !*orders.KeepAlive || orders.Rejected.BodyContains != "busy" {
		t.Errorf("got %+v", orders)
	}
	if run.TimeoutOf("health") != time.Second || len(run.Timeouts) != 1 || run.Planned[0] != nil {
		t.Errorf("got %+v", run)
	}
	if s := p.Setup[0]; s.Rows() != 2 || s.Every != 4*time.Minute || s.Table != "data.users" || s.Config.ConnectTo != "" {
		t.Errorf("got %+v", s)
	}
	phase := p.Variants[0].Phases[0].With(map[string]float64{"orders": 100})
	if load := phase.Load(0); (*load.Rates)["orders"] != (attack.Ramp{From: 100, To: 300}) || load.Abandon != (attack.Abandon{After: 50 * time.Millisecond, Share: 0.3}) {
		t.Errorf("got %+v", load)
	}
	if got := phase.Describe(0); got != "orders 100/s..300/s (1x capacity..3x capacity), health 10/s for 10s, 30% abandon after 50ms" {
		t.Errorf("got %q", got)
	}
	if got := p.Redact("Bob hush-two"); got != "Bob …" {
		t.Errorf("got %q", got)
	}
}

func TestAPlanForAProbeNeedsNoPhasesAndSavesWhatWasSet(t *testing.T) {
	t.Setenv("USERINFO", "a:b")
	p, err := Read(Source{File: "p.yaml", ForProbe: true, Target: "http://u:hush@127.0.0.1:2/", Set: map[string]string{"n": "7", "token": "hush"}, Data: []byte(head + `name: old
vars: {n: 1, kept: x}
requests:
  a: &base {url: "/${var.n}/${var.kept}", headers: {A: "${var.token}"}}
  b: {<<: *base, weight: 2}
`)})
	if err != nil {
		t.Fatal(err)
	}
	saved, err := Read(Source{File: "s.yaml", Set: map[string]string{"token": "other"}, Data: []byte("name: new\n" + p.YAML() + tail)})
	if err != nil || strings.Contains(p.YAML(), "hush") || saved.Config.Requests[1].Targets[0].URL != "http://a:b@127.0.0.1:2/7/x" {
		t.Errorf("%v in\n%s", err, p.YAML())
	}
}
