package plan

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/overload/overload/attack"
)

func TestSubstitution(t *testing.T) {
	t.Setenv("PLAN_TEST", "a ${var.one} b")
	executable, _ := os.Executable()
	for written, want := range map[string]string{
		"${var.one}${ var.one }": "11",
		"${var.nested}":          "<1>",
		"${var.replaced}":        "set",
		"${var.added}":           "a: [b] # c",
		"${env.PLAN_TEST}":       "a ${var.one} b",
		"$${var.one} $1 $ {}":    "${var.one} $1 $ {}",
		"${overload}":            executable,
		"${proxy.db}":            "127.0.0.1:3",
	} {
		p, err := Read(Source{Set: map[string]string{"replaced": "set", "added": "a: [b] # c"}, Data: []byte(head + tail +
			"vars: {one: 1, nested: '<${var.one}>', replaced: '${env.NOT_SET}'}\n" +
			"proxies: {db: {listen: '127.0.0.1:3', upstream: '127.0.0.1:2'}}\n" +
			"services: {a: {run: [a, '" + written + "']}}\n")})
		if err != nil || p.Services[0].Args[1] != want {
			t.Errorf("%s gave %+v, %v, want %q", written, p, err, want)
		}
	}
}

func TestValuesCannotChangeTheStructure(t *testing.T) {
	set := map[string]string{"v": "1s, share: 0%"}
	p, err := Read(Source{Set: set, Data: []byte(top("services:\n  a:\n    run: a ${var.v} b"))})
	if err != nil || !slices.Equal(p.Services[0].Args, []string{"a", set["v"], "b"}) {
		t.Errorf("got %+v, %v", p, err)
	}
	for _, line := range []string{`faults: {target: {latency: "${var.v}"}}`, `assert: [rejections_fast: {p99: "${var.v}"}]`} {
		_, err = Read(Source{File: "p.yaml", Set: set, Data: []byte(phase(line))})
		wantProblem(t, err, 5, "not a duration")
	}
}

func TestEachPortHasOneName(t *testing.T) {
	args := mustRead(t, top("services: {a: {run: 'a ${port.x} ${port.y} ${port.x}'}}")).Services[0].Args
	if args[1] == args[2] || args[1] != args[3] {
		t.Errorf("got %q", args)
	}
}

func TestPerRequestValuesAreLeftToTheAttacker(t *testing.T) {
	t.Setenv("PLAN_TEST", "${seq}")
	got := mustRead(t, request("body: ${seq} $${seq} ${env.PLAN_TEST}")).Config.Requests[0].Targets[0].Body
	if want := "${seq}" + attack.Literal(" ${seq} ${seq}"); string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadReferences(t *testing.T) {
	t.Setenv("PLAN_TEST", "1s")
	testBad(t, map[string]badPlan{
		"unset var":     {top("name: ${var.x}"), 2, "pass --set x=VALUE"},
		"misspelt var":  {top("name: ${var.rat}\nvars: {rate: 1}"), 2, `did you mean "rate"?`},
		"no kind":       {top("name: ${rate}\nvars: {rate: 1}"), 2, "did you mean ${var.rate}?"},
		"misspelt kind": {top("name: ${vars.x}"), 2, "did you mean ${var.x}?"},
		"shell style":   {top("name: ${HOME}"), 2, "${env.NAME}"},
		"no value":      {top("name: ${var.x}\nvars: {x: }"), 3, "has no value"},
		"unset env":     {request("body: ${env.NOT_SET}"), 4, "export NOT_SET"},
		"unknown proxy": {request("body: ${proxy.db}"), 4, `unknown proxy "db"`},
		"unclosed":      {request("body: ${var.x"), 4, "write $${"},
		"cycle":         {top("name: ${var.a}\nvars:\n  a: ${var.b}\n  b: ${var.a}"), 5, "depends on itself"},
		"seq after $":   {request("body: ${var.x}${seq}") + "vars: {x: $}", 4, "put a character between"},
		"seq elsewhere": {top("name: ${seq}"), 2, "only in the URL, headers and body"},
		"env on show":   {top("timeout: ${env.PLAN_TEST}"), 2, "with --set"},
		"env by a var":  {phase("assert: ok.p99 < ${var.x}") + "vars: {x: '${env.PLAN_TEST}'}", 5, "with --set"},
	})
}

func FuzzSubstitute(f *testing.F) {
	for _, text := range []string{"a${var.v}b", "$${seq}", "$$${var.v}", "${", "${seq}${random}", "${var.dollar}{seq}", "$${se${var.q}}"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r := newReader(Source{Set: map[string]string{"v": "x", "dollar": "$", "q": "q", "loop": "${var.loop}"}})
		r.readVars(nil)
		if v, err := r.substitute(strings.ReplaceAll(text, "${", "$${")); err != nil || v.text != text {
			t.Errorf("escaped, %q gave %q, %v", text, v.text, err)
		}
		if v, err := r.substitute(text); err == nil && v.perRequest == "" && v.template != attack.Literal(v.text) {
			t.Errorf("%q is constant, and yet the attacker gets %q for %q", text, v.template, v.text)
		}
	})
}
