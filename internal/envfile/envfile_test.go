package envfile

import (
	"maps"
	"strings"
	"testing"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := map[string]string{"A": "one two", "B": "p#ss$word", "C": "3"}
	clean := "# settings\nexport A=\"one two\"\n\nB='p#ss$word'\nC = 3 # three\n"
	for _, content := range []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.TrimSpace(clean)} {
		if got, err := Parse(".env", []byte(content)); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q: %v, %v", content, got, err)
		}
	}
	for _, content := range []string{"A=\"hunter2\n", "hunter2 is it!\n", "A=1\nhunter2"} {
		if _, err := Parse(".env", []byte(content)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v, want an error that quotes nothing", content, err)
		}
	}
}

func TestFind(t *testing.T) {
	for value, want := range map[string]string{
		"http://localhost:9000/a?b=c@d":        "localhost:9000 http://P/a?b=c@d",
		"postgres://u:p@ss/1@db/shop":          "db:5432 postgres://u:p@ss/1@P/shop",
		"jdbc:postgresql://[::1]:6/x":          "[::1]:6 jdbc:postgresql://P/x",
		"postgresql+asyncpg://u@127.0.0.1/x":   "127.0.0.1:5432 postgresql+asyncpg://u@P/x",
		"redis://:pw@127.0.0.1:7000":           "127.0.0.1:7000 redis://:pw@P",
		"u:1234@tcp(127.0.0.1:3306)/shop?a=bc": "127.0.0.1:3306 u:1234@tcp(P)/shop?a=bc",
		"cache:6379":                           "cache:6379 P",
		"12:30":                                "",
		":8080":                                "",
		"host:99999":                           "",
		"sqlite:///data/shop.db":               "",
	} {
		got := ""
		if a, ok := Find(value); ok {
			got = a.HostPort() + " " + a.At("P")
		}
		if got != want {
			t.Errorf("%s: %q, want %q", value, got, want)
		}
	}
}
