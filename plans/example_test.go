package plans_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/overload/overload/plans"
)

// A handler with four slots turns the rest of a burst away.
func ExampleRun() {
	slots := make(chan struct{}, 4)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		select {
		case slots <- struct{}{}:
			time.Sleep(300 * time.Millisecond)
			<-slots
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()

	report, err := plans.Run(context.Background(), "testdata/burst.yaml", plans.Options{Target: server.URL})
	if err != nil {
		log.Panic(err)
	}
	for _, check := range report.Checks {
		fmt.Println(check.Verdict, check.Text)
	}
	// Output:
	// pass rejected.count >= 1
	// pass timeout.count == 0
}

// The service calls its dependency through the plan's proxy, which hangs. The plan has
//
//	proxies:
//	  stock: {listen: "${var.proxy}", upstream: "${var.stock}", protocol: http}
func ExampleRun_dependency() {
	stock := httptest.NewServer(http.NotFoundHandler())
	defer stock.Close()
	proxy, err := plans.FreeAddress()
	if err != nil {
		log.Panic(err)
	}

	client := &http.Client{Timeout: 300 * time.Millisecond}
	orders := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reply, err := client.Get("http://" + proxy)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		reply.Body.Close()
	}))
	defer orders.Close()

	report, err := plans.Run(context.Background(), "testdata/hung-dependency.yaml", plans.Options{
		Target: orders.URL,
		Set:    map[string]string{"proxy": proxy, "stock": stock.Listener.Addr().String()},
	})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(report.Verdict)
	// Output: pass
}
