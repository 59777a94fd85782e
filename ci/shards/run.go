//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/tidwall/gjson"

	"github.com/overload/overload/ci/internal/bench"
	"github.com/overload/overload/history"
)

const (
	shards  = 3
	planned = 10*3 + 120*6
	length  = 9 * time.Second // of the phases

	plan = `target: http://%s/items/${seq}
timeout: 3s
setup:
  login: {url: /login, capture: {token: {header: Token}}}
requests:
  item: {headers: {Authorization: "Bearer ${setup.login.token}"}}
phases:
  - {name: calm, rate: 10/s, duration: 3s}
  - {name: surge, rate: 120/s, duration: 6s, assert: [queue_bounded, failed.count == 0]}
`
)

// Namespaces share one wall clock. A clock that is ahead is played by a shard that
// is told to start that much sooner, and whose history is then dated that much later.
var ahead = [shards]time.Duration{0, 40 * time.Millisecond, -40 * time.Millisecond}

// run is the shards of one plan, once they have ended.
type run struct {
	*service
	exits     [shards]int
	histories []string
}

// run calls meanwhile a second into the surge.
func (b *rig) run(slots int, meanwhile func(all []*bench.Process) error) (run, error) {
	r := run{service: newService(slots)}
	listener, err := listen()
	if err != nil {
		return r, err
	}
	server := &http.Server{Handler: r.service, ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // it ends with Close
	defer server.Close()
	if err := os.WriteFile(b.Path("plan.yaml"), fmt.Appendf(nil, plan, listener.Addr()), 0o600); err != nil {
		return r, err
	}
	start := time.Now().Add(3 * time.Second)
	var all []*bench.Process
	for i := range shards {
		r.histories = append(r.histories, b.Path(fmt.Sprint(i+1, ".history")))
		_ = os.Remove(r.histories[i]) // that of the run before
		p, err := bench.Start("ip", "netns", "exec", host(i+1), b.Overload, "run", b.Path("plan.yaml"), "--shard", fmt.Sprintf("%d/%d", i+1, shards),
			"--start-at", start.Add(-ahead[i]).Format(time.RFC3339Nano), "--seed", fmt.Sprint(start.Unix()), "--history", r.histories[i])
		if err != nil {
			return r, err
		}
		all = append(all, p)
	}
	if meanwhile != nil {
		time.Sleep(time.Until(start.Add(4 * time.Second)))
		err = meanwhile(all)
	}
	for i, p := range all {
		u, exit := p.Finish()
		if r.exits[i] = u.Exit; u.Exit == 2 || u.Exit == 4 { // it never began
			err = errors.Join(err, exit)
		} else if u.Exit != killed {
			err = errors.Join(err, redate(r.histories[i], ahead[i]))
		}
	}
	return r, err
}

func redate(path string, by time.Duration) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	runs, err := history.Read(bytes.NewReader(text))
	if err != nil {
		return err
	}
	runs[0].Start, runs[0].Shards.StartAt = runs[0].Start.Add(by), runs[0].Shards.StartAt.Add(by)
	var dated bytes.Buffer
	return errors.Join(history.Write(&dated, runs), os.WriteFile(path, dated.Bytes(), 0o600))
}

// report merges histories, and prints the checks that did not pass.
func (b *rig) report(histories ...string) (gjson.Result, error) {
	path := b.Path("report.json")
	_ = os.Remove(path) // that of the run before
	_, exit := bench.Run(b.Overload, append([]string{"report", "--json", path}, histories...)...)
	text, err := os.ReadFile(path)
	if err != nil {
		return gjson.Result{}, errors.Join(exit, err)
	}
	merged := gjson.GetBytes(text, "runs.0")
	for _, check := range append(merged.Get("checks").Array(), merged.Get("phases.1.checks").Array()...) {
		if verdict := check.Get("verdict").Str; verdict != "pass" {
			bench.Note("%s, %s: %.160s", verdict, check.Get("check"), check.Get("message"))
		}
	}
	return merged, nil
}
