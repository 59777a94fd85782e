package queueing

import "math"

// Trend is where a series is going.
type Trend struct {
	Growth  Interval // from its start to its end
	Growing bool     // surely
	Level   bool     // surely not, as far as a series of that length can show
}

// TrendOf takes the slopes between all pairs of a few blocks. Their median and its
// bounds are Theil and Sen's, which a pause or two do not move.
func TrendOf(s Series) Trend {
	n := min(len(s), trendBlocks)
	if n < 3 {
		return Trend{}
	}
	var blocks, slopes Series
	for i := range n {
		blocks = append(blocks, s.Part(i, n).Median())
		for j := range i {
			slopes = append(slopes, (blocks[i]-blocks[j])/float64(i-j)*float64(n))
		}
	}
	// Kendall's count of rising pairs has this deviation, as a share of all pairs.
	deviation := math.Sqrt(float64(n*(n-1)*(2*n+5))/18) / float64(n*(n-1))
	reach := min(Likely*deviation, 0.5)
	growth := Interval{slopes.Quantile(0.5 - reach), slopes.Median(), slopes.Quantile(0.5 + reach)}
	// The same slopes would pass over a rise that began just before the end.
	growth.High = max(growth.High, s[len(s)-3:].Quantile(0)-s.Quantile(1-Outliers))

	// A level that wanders makes slopes too, so growth must stand out from the usual step.
	growing := growth.Low > leastGrowth+wanderSteps*blocks.plus(line(n, growth.Value), -1).Steps().Median()
	return Trend{growth, growing, !growing && growth.High <= 1+levelDoubt*blocks.Median()}
}

// rose reports that it likely ended higher than it began, if not by more than a level can wander.
func (t Trend) rose() bool { return t.Growth.Low > leastGrowth }

// line rises by that much over n values.
func line(n int, rise float64) Series {
	values := make(Series, n)
	for i := range values {
		values[i] = rise * float64(i) / float64(n)
	}
	return values
}
