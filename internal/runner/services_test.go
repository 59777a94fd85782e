package runner

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/overload/overload/history"
)

// TestMain doubles as a service that answers its first request with 200, and all later ones with 500.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "serve" {
		os.Exit(m.Run())
	}
	first := make(chan bool, 1)
	first <- true
	fmt.Println(http.ListenAndServe("127.0.0.1:"+os.Args[2], http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/crash" {
			os.Exit(9)
		}
		if r.URL.Path == "/deaf" {
			signal.Ignore(syscall.SIGTERM)
		}
		select {
		case <-first:
		default:
			w.WriteHeader(http.StatusInternalServerError)
		}
	})))
	os.Exit(1)
}

const served = `timeout: 1m
services: {api: {run: "${overload} serve ${port.api}"}}
target: http://127.0.0.1:${port.api}`

func TestServicesAreRestartedForEachVariantAndStopped(t *testing.T) {
	for _, run := range mustRun(t, mustRead(t, served+"\nphases: [{burst: 2, compare: {a: , b: }}]"), Options{}) {
		if ok := count(run.Phases[0], history.OK); ok != 1 || run.Exits != nil {
			t.Errorf("in %s, %d were ok, with the exits %v", run.Variant, ok, run.Exits)
		}
		if conn, err := net.Dial("tcp", strings.TrimPrefix(run.Target, "http://")); err == nil {
			conn.Close()
			t.Errorf("the service of %s still listens", run.Variant)
		}
	}
}

func TestAnExitOnTheVeryLastRequestIsNoticed(t *testing.T) {
	run := mustRun(t, mustRead(t, served+"/crash\nphases: [{burst: 1}]"), Options{})[0]
	if len(run.Exits) != 1 || run.Exits[0].Status != "exit status 9" {
		t.Errorf("the exits are %v", run.Exits)
	}
}

func TestAFailedStartHidesTheEnvironment(t *testing.T) {
	t.Setenv("RUNNER_TEST", "made-up-port")
	p := mustRead(t, strings.Replace(served, "serve ${port.api}", "serve ${env.RUNNER_TEST}:", 1)+"\nphases: [{burst: 1}]")
	runs, err := runAll(t.Context(), p, Options{})
	if runs != nil || err == nil || strings.Contains(err.Error(), "made-up") || !strings.Contains(err.Error(), "${env.RUNNER_TEST}") {
		t.Errorf("got %v, %v", runs, err)
	}
}

func TestKillsAreCountedUntilAServiceStopsByItself(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("every service is killed there")
	}
	kills := map[string]int{"api": 2}
	mustRun(t, mustRead(t, served+"/deaf\nphases: [{burst: 1}]"), Options{Kills: kills})
	if kills["api"] != 3 {
		t.Errorf("after one that ignored TERM: %v", kills)
	}
	mustRun(t, mustRead(t, served+"/crash\nphases: [{burst: 1}]"), Options{Kills: kills})
	if len(kills) > 0 {
		t.Errorf("after one that ended: %v", kills)
	}
}
