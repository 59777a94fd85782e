package history

import (
	"testing"
	"time"
)

func shelved(t *testing.T) (r *Recorder, end time.Time) {
	t.Helper()
	r, end = NewRecorder(&Run{}), time.Unix(1000, 0)
	for phase := range 3 {
		r.Begin(end, &Phase{})
		r.Request(Sample{Phase: phase, Outcome: OK, Due: end, Sent: end, End: end.Add(time.Millisecond)})
		end = end.Add(time.Second)
	}
	r.Shelve(end)
	if len(r.shelf.packed) != 2 {
		t.Fatalf("%d phases are packed, want 2", len(r.shelf.packed))
	}
	return r, end
}

func TestPackedPhasesLeaveMemory(t *testing.T) {
	r, end := shelved(t)
	for _, parts := range r.shelf.packed {
		for _, part := range parts {
			if part.bytes != nil {
				t.Errorf("%d bytes are still held", len(part.bytes))
			}
		}
	}
	if run := r.Finish(end); run.damaged() || run.Doubts != nil || r.shelf.spill.file.Close() == nil {
		t.Errorf("the run is damaged, has the doubts %q, or left its file open", run.Doubts)
	}
}

func TestALostPhaseIsADoubt(t *testing.T) {
	r, end := shelved(t)
	if err := r.shelf.spill.file.Truncate(0); err != nil {
		t.Fatal(err)
	}
	if run := r.Finish(end); len(run.Doubts) != 1 {
		t.Errorf("the doubts are %q", run.Doubts)
	}
}
