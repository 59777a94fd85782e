package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

func TestCopyAsCurl(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("f", []byte("a=1\r\n&b=2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	const form = "map[Content-Type:[application/x-www-form-urlencoded]] "
	for args, want := range map[string]string{
		"curl|http://h/|-H|content-type: a/b|-H|x;|-b|a=1; b=2|--data-raw|@{\"a\":\"${x}${seq}\"}|--compressed|--insecure": `POST map[Accept-Encoding:[deflate, gzip, br, zstd] Cookie:[a=1; b=2] content-type:[a/b] x:[]] @{"a":"${x}${seq}"}`,
		"--request|PUT|--url|http://h/|--globoff|-d|a=1|--data|b=2":                                                        "PUT " + form + "a=1&b=2",
		"http://h/|-d|@f":                        "POST " + form + "a=1&b=2",
		"http://h/|--data-binary|@f":             "POST " + form + "a=1\r\n&b=2\n",
		"http://h/|-u|ada:pw":                    "GET map[Authorization:[Basic YWRhOnB3]] ",
		"http://h/|-b|jar.txt":                   "--cookie takes the cookies themselves",
		"http://h/|--data-raw|a|--body|b":        "--data-raw and --body both give the body",
		"http://h/|--data|@missing":              "--data: cannot read",
		"http://h/|--url|http://h/|--data-raw|a": "probe takes one URL",
	} {
		var got string
		app := newApp()
		app.Command("probe").Action = func(c *cli.Context) error {
			request, err := readRequest(c)
			if err == nil {
				target := request.Config.Requests[0].Targets[0]
				got = fmt.Sprintf("%s %v %s", target.Method, target.Header, target.Body)
			}
			return err
		}
		line, err := flagsFirst(app, strings.Split("overload|probe|"+args, "|"))
		if err == nil {
			err = app.Run(line)
		}
		if err == nil && got != want || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %q, %v", args, got, err)
		}
	}
}
