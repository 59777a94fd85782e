//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/overload/overload/ci/internal/bench"
	"github.com/overload/overload/internal/units"
)

const (
	dataRate  = 20_000
	dataRows  = 10_000
	dataPairs = 5
)

// token is as long as a JWT with a few claims. nginx hands it out in a header.
var token = strings.Repeat("eyJhbGciOi", 40)

func (b *rig) writeUsers() error {
	text := bytes.NewBufferString("id,name,email\n")
	for i := range dataRows {
		fmt.Fprintf(text, "%d,User %[1]d,user%[1]d@example.com\n", 1_000_000+i)
	}
	return os.WriteFile(b.Path("users.csv"), text.Bytes(), 0o600)
}

// plan runs a plan that logs in, and then asks for a user with a bearer token.
func (b *rig) plan(user, bearer string, rate int, duration time.Duration) (trial, error) {
	path := b.Path("plan.yaml")
	text := fmt.Sprintf(`target: %s
data: {users: users.csv}
setup:
  login: {url: /login, capture: {token: {header: Token}}}
requests:
  orders: {url: "/users/%s/orders", headers: {Authorization: "Bearer %s"}}
phases:
  - {rate: %d/s, duration: %s, assert: failed.count == 0}
`, b.url, user, bearer, rate, duration)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return trial{}, err
	}
	t, err := b.trial(rate, duration, "run", path)
	if err == nil && t.ok < t.phase.Scheduled()*9/10 { // the cost of the rest would be put on these
		err = fmt.Errorf("only %d requests succeeded\n%s", t.ok, t.Output)
	}
	return t, err
}

// filled compares a request that has a token and a row filled in with the same bytes written out.
// The two take turns, and the median of the pairs counts.
func (b *rig) filled() error {
	if err := b.writeUsers(); err != nil {
		return err
	}
	var ratios []float64
	for range dataPairs {
		fixed, fixedErr := b.plan("1000000", token, dataRate, b.step)
		filled, filledErr := b.plan("${data.users.id}", "${setup.login.token}", dataRate, b.step)
		if err := errors.Join(fixedErr, filledErr); err != nil {
			return err
		}
		bench.Note("fixed %s; filled %s", fixed.cost(), filled.cost())
		ratios = append(ratios, fixed.perCPUSecond()/filled.perCPUSecond())
	}
	slices.Sort(ratios)
	median := ratios[len(ratios)/2]
	b.Target(median <= 1.2, "at %s, a request with a token and a row takes %.2fx the CPU of a fixed one (target: 1.2x or less)", units.Rate(dataRate), median)
	return nil
}
