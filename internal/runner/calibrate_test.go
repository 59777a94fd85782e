package runner

import (
	"maps"
	"testing"

	"github.com/overload/overload/history"
)

func TestARunKeepsTheDoubtOfItsOneCapacity(t *testing.T) {
	s := &stage{runner: &runner{capacities: map[string]float64{"orders": 50}, capacityDoubts: map[string]float64{"orders": 0.2}}, run: &history.Run{}}
	s.noteCapacities()
	if s.run.Capacity != 50 || !maps.Equal(s.run.CapacityDoubts, map[string]float64{"": 0.2, "orders": 0.2}) {
		t.Errorf("got %v with %v", s.run.Capacity, s.run.CapacityDoubts)
	}
}
