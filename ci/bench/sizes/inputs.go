//go:build linux

package main

import (
	"fmt"
	"strings"
)

func (b *rig) vegetaFile(n int) lines { return lines{each: "GET " + b.url + "/items/%d\n", n: n} }

func (b *rig) jsonFile(n int) lines {
	return lines{each: `{"method": "POST", "url": "` + b.url + `/items/%d", "header": {"Accept": ["text/plain"]}, "body": "e30="}` + "\n", n: n}
}

func (b *rig) httpFile(n int) lines {
	return lines{head: "@host = " + b.url + "\n", each: "###\nPOST {{host}}/items/%d\nContent-Type: application/json\n\n{\"id\": %[1]d}\n\n", n: n}
}

// harFile has what a browser records: a dozen headers, and the reply.
func (b *rig) harFile(n int) lines {
	headers := `{"name": "X-Request-Id", "value": "%[1]d"}`
	for i := range 11 {
		headers += fmt.Sprintf(`, {"name": "X-Header-%d", "value": "%s"}`, i, strings.Repeat("v", 40))
	}
	entry := `{"request": {"method": "GET", "url": "` + b.url + `/items/%[1]d", "headers": [` + headers + `]}, ` +
		`"response": {"status": 200, "content": {"text": "` + strings.Repeat("r", 1000) + `"}}}`
	return lines{head: `{"log": {"entries": [`, each: entry + ",\n", n: n - 1, tail: fmt.Sprintf(entry, n) + "]}}"}
}

// sendFile gives the arguments that send the first few requests of a file.
func (b *rig) sendFile(path string) []string {
	return []string{"attack", b.url, "--requests-file", path, "--rate", "100/s", "--duration", "100ms"}
}

func csvRows(n int) lines {
	return lines{head: "id,name,email\n", each: "%d,User %[1]d,user%[1]d@example.com\n", n: n}
}

func jsonRows(n int) lines {
	return lines{each: `{"id": %d, "name": "User %[1]d", "email": "user%[1]d@example.com"}` + "\n", n: n}
}

// sendRows gives the arguments that send the first few rows of a file, after any setup.
func (b *rig) sendRows(path, setup string) []string {
	return []string{"run", b.write("plan.yaml", lines{head: fmt.Sprintf(`target: %s/users/${data.users.id}
data: {users: %q}
phases: [{rate: 100/s, duration: 100ms, assert: failed.count == 0}]
%s`, b.url, path, setup)})}
}

// sendPlan gives the arguments that send so many requests in each phase, and write every kind of report.
func (b *rig) sendPlan(phases, requests, sent int) []string {
	const perSecond = 500
	return b.reported("run", b.write("plan.yaml",
		lines{head: "target: " + b.url + "\nrequests:\n", each: "  r%d: {url: /items/%[1]d}\n", n: requests},
		lines{head: "phases:\n", each: fmt.Sprintf("  - {name: p%%d, rate: %d/s, duration: %dms, assert: failed.count == 0}\n", perSecond, sent*1000/perSecond), n: phases}))
}

func (b *rig) reported(args ...string) []string {
	for _, format := range []string{"json", "html", "junit", "markdown", "history"} {
		args = append(args, "--"+format, b.Path("report."+format))
	}
	return args
}
