package e2e

import (
	"bufio"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/shlex"

	"github.com/overload/overload/plans"
)

var whole = flag.Bool("whole", false, "let the commands and plans of the docs run to their ends, which takes minutes")

// glimpse is how long a command of the docs runs before it is interrupted. By then it has read its input and begun its load.
const glimpse = 1500 * time.Millisecond

var (
	fenced        = regexp.MustCompile("(?ms)^(<!-- (?:not run|run by)[^\n]*-->\n)?```(\\w*)\n(.*?)^```")
	savedAs       = regexp.MustCompile("as `(\\w+\\.js)`")
	inlineCommand = regexp.MustCompile("`(overload [a-z]+(?: [a-z-]+)?(?: [^a-z`][^`]*)?)`") // three plain words quote a message
	isPlan        = regexp.MustCompile(`(?m)^phases:`)
	hasTarget     = regexp.MustCompile(`(?m)^target:`)
	localAddress  = regexp.MustCompile(`(127\.0\.0\.1|localhost):\d+`)
	urlHost       = regexp.MustCompile(`://([^/\s"']*)`)
)

// TestDocs runs each command and plan of each page, in order, and wants none to be refused or unable to run.
// A block under <!-- not run: WHY --> or <!-- run by: WHAT -->, and a command in a sentence, only has its flags checked.
func TestDocs(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be interrupted there")
	}
	pages, _ := filepath.Glob(repoFile("docs/*.md"))
	for _, path := range append(pages, repoFile("README.md")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			page, err := os.ReadFile(path)
			must(t, err)
			follow(t, strings.ReplaceAll(string(page), "\r\n", "\n"))
		})
	}
}

func follow(t *testing.T, page string) {
	r, read := newReader(t), 0
	for _, at := range fenced.FindAllStringSubmatchIndex(page, -1) {
		prose, marked, language, block := page[read:at[0]], at[2] >= 0, page[at[4]:at[5]], page[at[6]:at[7]]
		read = at[1]
		switch {
		case language == "sh" || language == "console":
			for _, line := range commandLines(language, block) {
				r.enter(line, marked)
			}
		case language == "yaml" && isPlan.MatchString(block) && !marked:
			if r.plan = block; !hasTarget.MatchString(block) {
				r.plan += "target: http://127.0.0.1:8080/\n"
			}
			r.enter("overload run above.yaml", false)
		case language == "js" && savedAs.MatchString(prose):
			r.save(savedAs.FindStringSubmatch(prose)[1], block)
		}
	}
	for _, match := range inlineCommand.FindAllStringSubmatch(page, -1) {
		r.enter(match[1], true)
	}
}

// commandLines leaves out what a console block shows as output.
func commandLines(language, block string) (lines []string) {
	for line := range strings.Lines(strings.ReplaceAll(block, "\\\n", "")) {
		if line, prompted := strings.CutPrefix(strings.TrimSpace(line), "$ "); prompted || language == "sh" {
			lines = append(lines, strings.Replace(line, "go run ./cmd/overload", "overload", 1))
		}
	}
	return lines
}

// reader is someone who follows one page. A lab stands for their service, at every address that the page names.
type reader struct {
	t            *testing.T
	dir, service string
	plan         string // the last that the page showed
}

func newReader(t *testing.T) *reader {
	lab := command(t, "lab", "--listen", "127.0.0.1:0", "--workers", "4", "--service-time", "20ms", "--queue", "20")
	output, err := lab.StdoutPipe()
	must(t, err)
	lab.Stderr = lab.Stdout
	must(t, lab.Start())
	t.Cleanup(func() { _ = lab.Process.Kill(); _ = lab.Wait() })
	listening, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)
	r := &reader{t: t, dir: lab.Dir, service: localAddress.FindString(listening),
		plan: "target: http://127.0.0.1:8080/\nphases: [{burst: 1, assert: [ok.count == 1]}]\n"}
	r.save("urls.txt", "http://127.0.0.1:8080/work\n")
	r.save(".env", "STOCK_URL=http://127.0.0.1:9000/\n")
	return r
}

// aimed is text with every address turned into one of the test's own.
func (r *reader) aimed(text, address string) string {
	text = localAddress.ReplaceAllString(text, address)
	for _, match := range urlHost.FindAllStringSubmatch(text, -1) {
		if host := match[1]; host != address && !strings.Contains(host, "${port.") && !strings.Contains(host, "${proxy.") {
			r.t.Fatalf("%s is no server of this test: write 127.0.0.1:PORT, or mark the block as not run", host)
		}
	}
	return text
}

func (r *reader) save(name, text string) {
	path := filepath.Join(r.dir, name)
	must(r.t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(r.t, os.WriteFile(path, []byte(r.aimed(text, r.service)), 0o666))
}

func (r *reader) enter(line string, onlyFlags bool) {
	words, err := shlex.Split(line)
	must(r.t, err)
	switch at := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") }); {
	case at < 0:
	case words[at] != "overload" && !onlyFlags:
		r.t.Errorf("%s\nThis test runs only overload: put <!-- not run: WHY --> on the line above the block.", line)
	case words[at] != "overload":
	case onlyFlags:
		if output, err := command(r.t, append(words[at+1:], "--help")...).CombinedOutput(); err != nil {
			r.t.Errorf("%s\n%s", line, output)
		}
	default:
		r.run(line, words[:at], r.arguments(words[at+1:]))
	}
}

// arguments supplies the files and the service that a command takes the reader to have.
func (r *reader) arguments(words []string) (args []string) {
	address := r.service
	if slices.Contains(words, "--run") {
		var err error
		address, err = plans.FreeAddress()
		must(r.t, err)
	}
	if words[0] == "lab" && !slices.Contains(words, "--listen") {
		words = append(words, "--listen", "")
	}
	for i, word := range words {
		found, _ := filepath.Glob(filepath.Join(r.dir, word))
		switch before := words[max(i-1, 0)]; {
		case before == "--listen" || before == "--api":
			word = "127.0.0.1:0"
		case before == "--run":
			word = "'" + command(r.t).Path + "' lab --listen " + address
		case found != nil && strings.Contains(word, "*"):
			args = append(args, found...)
			continue
		case strings.HasSuffix(word, ".yaml") && before != "--save":
			word = strings.ReplaceAll(word, "*", "any")
			r.save(word, r.plan)
		case strings.HasSuffix(word, ".history") && before != "--history" && found == nil:
			word = repoFile("internal/report/testdata/format-1.history")
		default:
			word = r.aimed(word, address)
		}
		args = append(args, word)
	}
	return args
}

func (r *reader) run(line string, env, args []string) {
	if strings.Contains(r.plan, "run: node") {
		if _, err := exec.LookPath("node"); err != nil && os.Getenv("OVERLOAD_REQUIRE_SERVERS") == "" {
			r.t.Skip("the rest of the page needs Node")
		}
	}
	for try := 1; ; try++ {
		cmd := command(r.t, args...)
		cmd.Dir, cmd.Env = r.dir, append(os.Environ(), env...)
		var output strings.Builder
		cmd.Stdout, cmd.Stderr = &output, &output
		must(r.t, cmd.Start())
		interrupt := time.AfterFunc(time.Duration(try)*glimpse, func() { _ = cmd.Process.Signal(os.Interrupt) })
		if *whole && args[0] != "lab" && args[0] != "proxy" {
			interrupt.Stop()
		}
		_ = cmd.Wait()
		interrupt.Stop()
		code := cmd.ProcessState.ExitCode()
		r.t.Logf("exit code %d: %s", code, line)
		if slices.Contains([]int{0, 1, 3, 130}, code) {
			return
		}
		if code == 2 || try == tries { // a busy machine may leave capacity unmeasured, or start the process late
			r.t.Error(output.String())
			return
		}
	}
}
