package report

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/overload/overload/history"
	"github.com/overload/overload/internal/report/chart"
	"github.com/overload/overload/internal/report/figures"
	"github.com/overload/overload/internal/report/plots"
	"github.com/overload/overload/internal/sim"
)

func plotted(t *testing.T, r *figures.Run, title string) plots.Plot {
	t.Helper()
	all := plots.OfRun(r, []*figures.Run{r})
	at := slices.IndexFunc(all, func(p plots.Plot) bool { return p.Title == title })
	if at < 0 {
		t.Fatalf("no chart of %q", title)
	}
	return all[at]
}

// heightAt reads a series as the eye would.
func heightAt(t *testing.T, p plots.Plot, series string, second float64) float64 {
	t.Helper()
	for _, s := range p.Series {
		if at := slices.IndexFunc(s.Points, func(p chart.Point) bool { return p.X > second }); s.Name == series && at >= 0 {
			return s.Points[at].Y
		}
	}
	t.Fatalf("%s has no %q at %vs", p.Title, series, second)
	return 0
}

func TestChartsShowTheTruthOfTheSimulation(t *testing.T) {
	t.Parallel()
	r := of(surge(16, threeChecks...)).runs[0]
	load, held, latency := plotted(t, r, "What came of the load"), plotted(t, r, "Requests held"), plotted(t, r, "Latency")
	for _, c := range []struct {
		plot         plots.Plot
		series       string
		second, want float64
	}{
		{load, "offered", 1, 50}, {load, "offered", 5, 300}, {load, "offered", 7.99, 300},
		{load, "ok", 5, 100}, {load, "rejected", 5, 300}, // stacked on ok
		{held, "ok", 5, 17}, {latency, "ok", 1, 0.010}, {latency, "ok", 5, 0.170},
	} {
		if got := heightAt(t, c.plot, c.series, c.second); math.Abs(got/c.want-1) > 0.11 {
			t.Errorf("%s: %s is %v at %vs, want %v", c.plot.Title, c.series, got, c.second, c.want)
		}
	}
	for p, want := range map[plots.Plot]string{latency: "C×s bound 170ms", held: "max_held 20"} {
		if len(p.Limits) != 1 || p.Limits[0].Label != want || p.Limits[0].From != 2 {
			t.Errorf("%s has the limits %+v", p.Title, p.Limits)
		}
	}
}

func TestWhatWasNotSeenIsAGapAndNoZero(t *testing.T) {
	t.Parallel()
	gone := New(variants()).runs[2]
	for title, note := range map[string]string{"Calls to stock": figures.NotObservable, "Open at stock": figures.NotObservable, "Gauge waiting": "no readings"} {
		p := plotted(t, gone, title)
		if calm, outage := heightAt(t, p, "", 1), heightAt(t, p, "", 3); math.IsNaN(calm) || !math.IsNaN(outage) {
			t.Errorf("%s is %v when calm and %v in the outage", title, calm, outage)
		}
		if !slices.ContainsFunc(p.Bands, func(b chart.Band) bool { return b.Note == note && b.From == 2 }) {
			t.Errorf("%s does not say %q", title, note)
		}
	}
}

func TestAShortDrainIsNoDipInTheLoad(t *testing.T) {
	t.Parallel()
	r := of(sim.Run(sim.Config{Service: sim.Service{Workers: 10, Time: 40 * ms}}, sim.Phase{Name: "steady", Rate: 200, Duration: 2 * time.Second})).runs[0]
	if got := heightAt(t, plotted(t, r, "What came of the load"), "offered", 1.99); math.Abs(got-200) > 1 {
		t.Errorf("the load ends at %v/s", got)
	}
}

func TestRetriesShowWhenTheyFellDue(t *testing.T) {
	t.Parallel()
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	rec := history.NewRecorder(&history.Run{Plan: "storm", Timeout: time.Second, Requests: []string{"get"},
		Phases: []*history.Phase{{Name: "spike", Duration: time.Second}, {Name: "after", Duration: 2 * time.Second}}})
	rec.Begin(start)
	rec.Begin(start.Add(time.Second))
	for i := range 400 {
		due := start.Add(time.Duration(i) * 5 * ms)
		rec.Request(history.Sample{Request: "get", Outcome: history.Timeout, Retry: i >= 200, Due: due, Sent: due, End: due.Add(time.Second)})
	}
	load := plotted(t, of(rec.Finish(start.Add(3 * time.Second))).runs[0], "What came of the load")
	for second, want := range map[float64]float64{0.55: 200, 1.55: 200, 2.55: 0} {
		if got := heightAt(t, load, "with retries", second); math.Abs(got-want) > 1 {
			t.Errorf("%v/s at %vs, want %v/s", got, second, want)
		}
	}
}

func TestTimeoutsShowOnTheLatencyChart(t *testing.T) {
	t.Parallel()
	latency := plotted(t, New(variants()).runs[1], "Latency")
	if calm, outage := heightAt(t, latency, "timeout", 1), heightAt(t, latency, "timeout", 3); !math.IsNaN(calm) || outage != 1 {
		t.Errorf("timeouts are at %vs when calm and %vs in the outage", calm, outage)
	}
}

func TestTheChartThatAFailedCheckReadComesFirst(t *testing.T) {
	t.Parallel()
	for check, want := range map[string]string{
		"queue_bounded: {gauge: waiting, max_held: 10}": "Gauge waiting",
		"gauge.waiting.max <= 10":                       "Gauge waiting",
		"proxy.stock.calls < 10":                        "Calls to stock",
		"proxy.stock.concurrent < 1":                    "Open at stock",
		"breaker: {proxy: stock, opens_within: 500ms}":  "Calls to stock",
		"gauge.waiting.max <= 1000":                     "What came of detail",
	} {
		run := variant("slow", "latency", quick, quick)
		run.Phases[1].Checks = []string{check}
		if got := plots.Timelines(of(run).runs)[0].Figures[0].Title; got != want {
			t.Errorf("%s: the first chart is %q, want %q", check, got, want)
		}
	}
}

func TestAPageDoesNotGrowWithTheRun(t *testing.T) {
	t.Parallel()
	run := sim.Run(sim.Config{Service: sim.Service{Workers: 1, Queue: 2, Time: time.Second, Spread: sim.Exponential}},
		sim.Phase{Name: "soak", Rate: 1, Duration: 4 * time.Hour, Poisson: true})
	page := written(t, of(run), "html")
	if len(page) > 200_000 || !strings.Contains(page, ">2h<") {
		t.Errorf("four hours took %d bytes, or their axis is not in hours", len(page))
	}
}

func TestAnyGaugeCanBeDrawn(t *testing.T) {
	t.Parallel()
	for _, value := range []float64{0, -5, 1e-300, 1e300, -1e300} {
		run := variants()[0]
		for _, p := range run.Phases {
			p.Gauges["waiting"].Buckets = []history.SeriesBucket{{Readings: 1, Max: value}}
		}
		if page := written(t, of(run), "html"); strings.Contains(page, "NaN") || strings.Contains(page, "Inf") {
			t.Errorf("a gauge at %v broke a chart", value)
		}
	}
}

func TestARequestThatWasNeverSentHasNoChart(t *testing.T) {
	t.Parallel()
	run := variant("", "latency", quick, quick)
	run.Requests = append(run.Requests, "idle")
	if page := written(t, of(run), "html"); strings.Contains(page, "What came of idle") || !strings.Contains(page, "What came of list") {
		t.Error("want a chart of list, and none of idle")
	}
}
