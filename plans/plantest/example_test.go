package plantest_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/overload/overload/plans"
	"github.com/overload/overload/plans/plantest"
)

func ExampleRun() {
	var handler http.Handler // yours

	_ = func(t *testing.T) { // func TestSurge(t *testing.T)
		server := httptest.NewServer(handler)
		defer server.Close()
		plantest.Run(t, "testdata/surge.yaml", plans.Options{Target: server.URL})
	}
}
