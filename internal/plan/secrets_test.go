package plan

import (
	"regexp"
	"strings"
	"testing"
)

func TestRedact(t *testing.T) {
	t.Setenv("PLAN_TOKEN", `to"ken/ value`)
	t.Setenv("PLAN_DB", "postgres://db.test:5432/orders")
	t.Setenv("PLAN_SHORT", "eu")
	p := mustRead(t, `target: http://alice:pass%40word@127.0.0.1:1/a?key=in-the-query&page=1
services:
  a:
    run: a ${env.PLAN_DB} ${env.PLAN_SHORT} --queue=amqp://u:in-a-word@localhost "exec b 'redis://:in-a-script@localhost'"
    env: {DB_PASSWORD: typed-in, CACHE: "redis://:of-the-cache@localhost", MODE: production}
requests:
  a:
    body: ${env.PLAN_TOKEN}
    headers: {Authorization: Bearer in-a-header, Accept: text/plain}
`+tail)
	if want := "http://127.0.0.1:1/a?key=…&page=…"; p.Target != want {
		t.Errorf("the target is shown as %q, want %q", p.Target, want)
	}
	for text, want := range map[string]string{
		`got to"ken/ value`:             "got ${env.PLAN_TOKEN}",
		`"to\"ken/ value"`:              `"${env.PLAN_TOKEN}"`,
		"to%22ken%2F+value":             "${env.PLAN_TOKEN}",
		"lookup db.test failed":         "lookup ${env.PLAN_DB} failed",
		"the queue in eu":               "the queue in ${env.PLAN_SHORT}",
		"pass@word in-the-query":        "… …",
		"Basic YWxpY2U6cGFzc0B3b3Jk":    "Basic …",
		"in-a-header typed-in":          "… …",
		"in-a-word in-a-script":         "… …",
		"of-the-cache":                  "…",
		"1 text/plain reply production": "1 text/plain reply production",
	} {
		if got := p.Redact(text); got != want || p.Redact(got) != got {
			t.Errorf("%q became %q and then %q, want %q", text, got, p.Redact(got), want)
		}
	}
}

func TestProblemsShowNoSecret(t *testing.T) {
	const secret = "made-up-secret"
	t.Setenv("PLAN_TOKEN", secret)
	for _, text := range []string{
		"target: ${env.PLAN_TOKEN}\n" + tail,
		"target: ftp://u:" + secret + "@localhost/?k=" + secret + "\n" + tail,
		"target: http://u:" + secret + "/x@localhost/\n" + tail,
		"target: u:" + secret + "@localhost\n" + tail,
		top("connect_to: ${env.PLAN_TOKEN}"),
		top("requests_file: ${env.PLAN_TOKEN}"),
		top("services: {a: {run: TOKEN=" + secret + " a}}"),
		request("body_file: ${env.PLAN_TOKEN}"),
		request("headers: Authorization " + secret),
		request("headers: {Authorization:" + secret + "}"),
		request("headers: {Authorization: " + secret + ": a}"),
		request("headers: {Host: 'a ${env.PLAN_TOKEN}'}"),
		request("expect: {header: '${env.PLAN_TOKEN} a'}"),
	} {
		if _, err := read(text); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%s\ngave %v", text, err)
		}
	}
}

func TestASavedRequestHoldsNoCredential(t *testing.T) {
	request, err := Flags{URL: "http://u:made-up@127.0.0.1:1/a?key=made-up", Headers: []string{"X-Token: made-up", "Accept: text/plain"}}.Request()
	if err != nil {
		t.Fatal(err)
	}
	saved := request.YAML()
	if strings.Contains(saved, "made-up") {
		t.Fatalf("saved as\n%s", saved)
	}
	t.Setenv("USERINFO", "u:a")
	t.Setenv("QUERY_KEY", "b")
	t.Setenv("X_TOKEN", "c")
	got := mustRead(t, saved+tail).Config.Requests[0].Targets[0]
	if got.URL != "http://u:a@127.0.0.1:1/a?key=b" || got.Header.Get("X-Token") != "c" || got.Header.Get("Accept") != "text/plain" {
		t.Errorf("read back as %+v", got)
	}
}

func TestASavedRequestStillReadsStandardInput(t *testing.T) {
	request := Request{flags: &Flags{Values: map[string]string{"requests-file": "-"}}}
	if saved := request.YAML(); !regexp.MustCompile(`requests_file: ['"]?-`).MatchString(saved) {
		t.Errorf("saved as\n%s", saved)
	}
}
