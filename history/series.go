package history

import "time"

// Series is the readings of one gauge, or of one service's memory, in one phase.
// A reading that failed is missing, never 0.
type Series struct {
	Before   *float64       `json:"before,omitempty"` // the last reading before the phase, unless it failed
	Last     *float64       `json:"last,omitempty"`   // the last reading in it, unless it failed
	Missed   int64          `json:"missed,omitempty"`
	Cause    string         `json:"cause,omitempty"`    // of the latest miss
	Fell     bool           `json:"fell,omitempty"`     // it is a counter, and a reading was lower than the one before
	Infinite bool           `json:"infinite,omitempty"` // a reading that it missed was +Inf
	Buckets  []SeriesBucket `json:"buckets,omitempty"`
}

// SeriesBucket is one step of a series. With no readings its figures mean nothing.
type SeriesBucket struct {
	Readings int64   `json:"readings,omitempty"`
	Sum      float64 `json:"sum,omitempty"`
	Max      float64 `json:"max,omitempty"`
}

func (b *SeriesBucket) merge(other *SeriesBucket) {
	if other.Readings > 0 && (b.Readings == 0 || other.Max > b.Max) {
		b.Max = other.Max
	}
	b.Readings += other.Readings
	b.Sum += other.Sum
}

// Total is all the buckets as one.
func (s *Series) Total() SeriesBucket {
	var total SeriesBucket
	for i := range s.Buckets {
		total.merge(&s.Buckets[i])
	}
	return total
}

// Reading is one look at a gauge or at a service's memory.
type Reading struct {
	At       time.Time
	Value    float64 // finite
	Cause    string  // why there is no value, if there is none
	Fell     bool    // it is a counter, and is lower than when it was last read
	Infinite bool    // it was +Inf, and so has a Cause
}

type seriesKey struct {
	memory bool
	name   string
}

// Gauge records a reading of one of the run's gauges. A reading just before the
// first phase, and one just before each phase ends, make its increase exact.
func (r *Recorder) Gauge(name string, reading Reading) { r.read(seriesKey{false, name}, reading) }

// Memory records the resident bytes of one of the run's services.
func (r *Recorder) Memory(service string, reading Reading) { r.read(seriesKey{true, service}, reading) }

func (r *Recorder) read(key seriesKey, reading Reading) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest[key] = nil
	if reading.Cause == "" {
		r.latest[key] = &reading.Value
	}
	if !r.recording() {
		return
	}
	p := r.run.Phases[r.current]
	s := p.Gauges[key.name]
	if key.memory {
		s = p.Memory[key.name]
	}
	if s == nil {
		return
	}
	s.Last, s.Fell, s.Infinite = r.latest[key], s.Fell || reading.Fell, s.Infinite || reading.Infinite
	if s.Last == nil {
		s.Missed++
		s.Cause = reading.Cause
		return
	}
	i := p.index(r.since(reading.At))
	reach(&s.Buckets, i).merge(&SeriesBucket{Readings: 1, Sum: reading.Value, Max: reading.Value})
}

func (r *Recorder) beginSeries(p *Phase) {
	begin := func(memory bool, names []string) map[string]*Series {
		if len(names) == 0 {
			return nil
		}
		series := map[string]*Series{}
		for _, name := range names {
			series[name] = &Series{Before: r.latest[seriesKey{memory, name}]}
		}
		return series
	}
	p.Gauges, p.Memory = begin(false, r.run.Gauges), begin(true, r.run.Services)
}
