package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Confidence is the coverage of every interval that is shown.
const Confidence = 0.95

// Interval is a range of plausible values.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Contains reports whether the value is plausible.
func (i Interval) Contains(v float64) bool { return i.Low <= v && v <= i.High }

// MeanInterval returns Student's interval for the mean of repeats, or nil for fewer than two.
func MeanInterval(values []float64) *Interval {
	if len(values) < 2 {
		return nil
	}
	n := float64(len(values))
	mean, deviation := stat.MeanStdDev(values, nil)
	margin := quantile(n-1, Confidence) * deviation / math.Sqrt(n)
	return &Interval{mean - margin, mean + margin}
}

// RatioInterval returns Welch's interval for the ratio of b's geometric mean to
// a's. It is nil unless each has two or more values, all positive.
func RatioInterval(a, b []float64, confidence float64) *Interval {
	meanA, errorA, okA := logMean(a)
	meanB, errorB, okB := logMean(b)
	if !okA || !okB {
		return nil
	}
	margin := 0.0
	if variance := errorA + errorB; variance > 0 {
		freedom := variance * variance / (errorA*errorA/float64(len(a)-1) + errorB*errorB/float64(len(b)-1))
		margin = quantile(freedom, confidence) * math.Sqrt(variance)
	}
	return &Interval{math.Exp(meanB - meanA - margin), math.Exp(meanB - meanA + margin)}
}

// logMean returns the mean of the logarithms and its squared standard error.
func logMean(values []float64) (mean, squaredError float64, ok bool) {
	logs := make([]float64, len(values))
	for i, v := range values {
		if v <= 0 {
			return 0, 0, false
		}
		logs[i] = math.Log(v)
	}
	if len(logs) < 2 {
		return 0, 0, false
	}
	mean, variance := stat.MeanVariance(logs, nil)
	return mean, variance / float64(len(logs)), true
}

func quantile(freedom, confidence float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile((1 + confidence) / 2)
}
