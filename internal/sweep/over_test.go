package sweep

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		text   string
		points int
		want   string // the values, or a part of the error
	}{
		{"delay=5ms..5s", 4, "5ms 50ms 500ms 5s"},
		{" delay = 5 MS ... 5 s ", 4, "5ms 50ms 500ms 5s"},
		{"delay=0..1s", 4, "0s 10ms 100ms 1s"},
		{"rate=600/m..1,000/s", 3, "10/s 100/s 1000/s"},
		{"rate=1x..4x capacity", 3, "1x capacity 2x capacity 4x capacity"},
		{"share=7%..28%", 3, "7% 14% 28%"},
		{"size=1kB..1MB", 2, "1000B 1000000B"},
		{"n=0..3", 0, "0 1 2 3"},
		{"n=1..2.0", 0, "1 1.2 1.4 1.7 2"},
		{"n=1000..1004", 0, "1000 1001 1002 1003 1004"},
		{"size=64, 8,16", 0, "8 16 64"},
		{"queue=8,0,unbounded", 0, "8 0 unbounded"},

		{"5ms..5s", 0, "name a var"},
		{"delay=5ms", 0, "two values or more"},
		{"delay=5..5s", 0, "give each value its unit"},
		{"delay=5s..5ms", 0, "write 5ms..5s"},
		{"delay=1s..1000ms", 0, "ends where it begins"},
		{"delay=-1s..1s", 0, "not negative"},
		{"delay=..1s", 0, "cannot end a range"},
		{"n=1..2..3", 0, "two ends"},
		{"n=0..0", 0, "ends where it begins"},
		{"n=1,,2", 0, "value 2 of the list is empty"},
		{"n=500/s,1,000/s", 0, "write 1000"},
		{"n=1s,1000ms", 0, "twice"},
		{"n=1,2", 5, "drop --points"},
		{"n=" + strings.Repeat("1,", MaxPoints), 0, "the limit is 200"},
	} {
		over, err := Parse(c.text, c.points)
		var texts []string
		for _, v := range over.Values {
			texts = append(texts, v.Text)
		}
		if got := strings.Join(texts, " "); err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %q and %v, want %q", c.text, got, err, c.want)
		}
	}
}
