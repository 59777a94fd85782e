package text

import (
	"slices"
	"strings"
	"testing"
)

func TestPlain(t *testing.T) {
	for in, want := range map[string]string{
		"held 12 → 600, 注文": "held 12 → 600, 注文", "a\x1b[2Jb": `a\x1b[2Jb`, "a\r\nb": `a\r\nb`,
		"\u009b\u202e\u2028\uffff": `\u009b\u202e\u2028\uffff`, "a\xffb": "a\ufffdb",
	} {
		if got := Plain(in); got != want {
			t.Errorf("Plain(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestLines(t *testing.T) {
	if got, want := Lines("a\r\n\tb\a\n"), []string{"a", `    b\a`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCutCountsColumns(t *testing.T) {
	for in, want := range map[string]string{"abcde": "abcde", "abcdef": "abcd…", "注文の列": "注文…", "a注文の": "a注…"} {
		if got := Cut(in, 5); got != want {
			t.Errorf("Cut(%q, 5) = %q, want %q", in, got, want)
		}
	}
}

func TestWrap(t *testing.T) {
	for words, want := range map[string]string{
		"":                        "",
		"four five six":           "four five|six",
		"a  b    seventeen c":     "a  b|seventeen|c",
		"try --max-in-flight now": "try|--max-in-flight|now",
		"注文 在庫 確認":                "注文 在庫|確認",
	} {
		if got := strings.Join(Wrap(words, 9), "|"); got != want {
			t.Errorf("%q became %q, want %q", words, got, want)
		}
	}
}
