package history

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
)

func opened(t *testing.T, content string) *os.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "history.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}

func allocated(by func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	by()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestAnOversizedFileIsRefusedWithoutBeingHeld(t *testing.T) {
	file := opened(t, "{")
	if err := file.Truncate(maxFileSize + 1); err != nil {
		t.Fatal(err)
	}
	var err error
	if n := allocated(func() { _, err = Read(file) }); n > 1<<20 || err == nil || !strings.Contains(err.Error(), "over 512 MiB") {
		t.Errorf("got %v, after allocating %d bytes", err, n)
	}
}

func TestTheLimitIsOnTheTextInAnyEncoding(t *testing.T) {
	const limit = 1 << 20
	for name, saved := range map[string]struct{ mark, letter string }{
		"UTF-8": {"", "a"}, "with a mark": {"\ufeff", "a"}, "UTF-16LE": {"\xff\xfe", "a\x00"}, "UTF-16BE": {"\xfe\xff", "\x00a"},
	} {
		fits := saved.mark + strings.Repeat(saved.letter, limit)
		partRead := opened(t, "skipped"+fits)
		if _, err := partRead.Seek(int64(len("skipped")), io.SeekStart); err != nil {
			t.Fatal(err)
		}
		for _, r := range []io.Reader{opened(t, fits), partRead, strings.NewReader(fits)} {
			if text, err := readText(r, limit); err != nil || string(text) != strings.Repeat("a", limit) {
				t.Errorf("%s in a %T: got %d bytes, %v", name, r, len(text), err)
			}
		}
		over := fits + saved.letter
		for r, most := range map[io.Reader]uint64{opened(t, over): limit / 4, strings.NewReader(over): limit * 5 / 4} {
			var err error
			if n := allocated(func() { _, err = readText(r, limit) }); err == nil || n > most {
				t.Errorf("%s in a %T, a letter too long: got %v, after allocating %d bytes", name, r, err, n)
			}
		}
	}
}

func TestAFailedReadIsNoEndOfFile(t *testing.T) {
	if _, err := Read(io.MultiReader(strings.NewReader("{   "), iotest.ErrReader(io.ErrUnexpectedEOF))); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}
