package control

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
)

var sameFile = []string{
	`[{"name": "a", "listen": "[::1]:1", "upstream": "b:2", "enabled": false, "protocol": "http", "faults": "status: 503"}]`,
	"\ufeff[\r\n\t{\r\n\t\t\"Name\":\"a\",\r\n\t\t\"listen\": \"[::1]:1\", \"upstream\": \"b:2\", \"enabled\": false, \"toxics\": null,\r\n" +
		"\t\t\"protocol\": \"HTTP\", \"faults\": [{\"status\": 503}]\r\n\t}\r\n]",
	"- name: a # a comment\n  listen: '[::1]:1'\n  upstream: b:2\n  enabled: False\n  protocol: http\n  faults:\n    status: 503\n",
}

var badFiles = map[string]string{
	``:              "one list of proxies",
	`{"name": "a"}`: "one list of proxies",
	"[{\"name\": \"a\",\n\"upstream\" \"b\"}]":                   "line 1",
	`[{"name": "a"}]`:                                            "line 1: a proxy needs a name and an upstream",
	`["a"]`:                                                      "line 1: a proxy needs a name and an upstream",
	"- name: a\n  upstrem: b:1":                                  `line 2: unknown key "upstrem": did you mean "upstream"`,
	"- name: a\n  name: b":                                       "line 2: name is given twice",
	"- {name: [a], upstream: 'b:1'}":                             "one value",
	"- {name: a, upstream_tls: {cafile: x}}":                     `line 1: unknown tls key "cafile"`,
	"- {name: a, enabled: maybe}":                                "true or false",
	"- {name: a, toxics: [{type: slow}]}":                        "toxic 1: invalid toxic type",
	"- {name: a, toxics: [{type: latency, atributes: {}}]}":      `did you mean "attributes"`,
	"- name: a\n  faults: {latency: 5}":                          "line 2: latency: \"5\" has no unit",
	"- {name: a, upstream: 'b:1', faults: {status: 503}}":        "protocol to http",
	"- {name: a, upstream: 'b:1'}\n- {name: a, upstream: 'b:1'}": "line 2: a second proxy",
}

func TestFile(t *testing.T) {
	for _, text := range sameFile {
		if specs, err := parseFile([]byte(text), ""); len(specs) != 1 ||
			fmt.Sprintln(specs[0].Name, specs[0].Listen, specs[0].Upstream, specs[0].Disabled, specs[0].HTTP, specs[0].Faults) != "a [::1]:1 b:2 true true status: 503\n" {
			t.Errorf("%q: %v, %v", text, specs, err)
		}
	}
	for text, want := range badFiles {
		if _, err := parseFile([]byte(text), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, text := range sameFile {
		f.Add(text)
	}
	for text := range badFiles {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		specs, _ := parseFile([]byte(text), "")
		for _, spec := range specs {
			if spec.Name == "" || spec.Upstream == "" || spec.Faults.Validate(spec.HTTP) != nil {
				t.Fatalf("%q gave %v", text, spec)
			}
		}
	})
}

func TestAFileSavedFromTheAPI(t *testing.T) {
	specs, err := parseFile([]byte(`{"db": {"name": "\uD83D\uDE00\\uD83D", "listen": "127.0.0.1:0", "upstream": "127.0.0.1:1", "enabled": false, "Logger": {},
		"toxics": [{"attributes": {"latency": 200, "jiter": 5}, "name": "slow", "type": "latency", "stream": "upstream", "toxicity": 0.5}]}}`), "")
	if err != nil || len(specs) != 1 || specs[0].Name != `😀\uD83D` {
		t.Fatal(specs, err)
	}
	var log strings.Builder
	if err := New(slog.New(slog.NewTextHandler(&log, nil)), 1).Add(specs[0]); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`WARN msg="ignoring an unknown attribute \"jiter\": did you mean \"jitter\"?"`, "latency: 200ms", "share: 50%"} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("no %s in %s", want, &log)
		}
	}
}
