package bench

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/search/replay"
	"github.com/infersweep/infersweep/internal/testenv/product"
)

// BenchmarkTuneBothLimits runs `tune --replay` with the TPOT limit at each problem's median, and prints the first table of docs/tuning.md.
func BenchmarkTuneBothLimits(b *testing.B) {
	single := siliconProblems(b)
	smallSingle := singleServerProblems(b, 15, 29)
	split, smallSplit := splitProblems(b)
	folder := product.NewFolder(b)
	for b.Loop() {
		fmt.Println("\nReplayed: median, 90th percentile and most points\n" + limitsHeader)
		for _, ttft := range []ttftLimit{{"none", 0}, {"median", 0.5}, {"quartile", 0.25}} {
			if ttft.quantile > 0 {
				ttft.check(b, "single", ttft.play(b, folder, single))
			}
			ttft.print("single, small", ttft.play(b, folder, smallSingle))
			ttft.check(b, "split", ttft.play(b, folder, split))
			ttft.print("split, small", ttft.play(b, folder, smallSplit))
		}
	}
}

// BenchmarkTuneOtherLimits shows how much the first table owes to where its limits lie. It has no target.
func BenchmarkTuneOtherLimits(b *testing.B) {
	single := siliconProblems(b)
	for b.Loop() {
		fmt.Println("\nReplayed, with TPOT limits at the quartiles and the 90th percentile\n" + limitsHeader)
		for _, ttft := range []ttftLimit{{"upper quartile", 0.75}, {"median", 0.5}, {"lower quartile", 0.25}, {"10th percentile", 0.1}} {
			var all []float64
			for _, tpot := range []float64{0.25, 0.5, 0.75, 0.9} {
				all = append(all, ttft.points(b, single, tpot, func(p measuredProblem, seed int) []int { return p.searchOrder(b, seed) })...)
			}
			ttft.print("single", all)
		}
	}
}

const limitsHeader = "| Problems | TTFT limit | Count | Median | 90th | Most |\n|---|---|--:|--:|--:|--:|"

// ttftLimit is at a quantile of each problem's rows. At 0 there is none.
type ttftLimit struct {
	name     string
	quantile float64
}

func (l ttftLimit) play(b *testing.B, folder *product.Folder, problems []measuredProblem) []float64 {
	return l.points(b, problems, 0.5, func(p measuredProblem, seed int) []int { return p.commandOrder(folder, seed) })
}

// points returns the mean number of points until each problem's goal, with the TPOT limit at a quantile.
func (l ttftLimit) points(b *testing.B, problems []measuredProblem, tpot float64, order func(measuredProblem, int) []int) (all []float64) {
	for _, p := range problems {
		slo := results.SLO{p.latency.Name: p.quantile(p.latency, tpot)}
		if l.quantile > 0 {
			slo[results.TTFT.Mean.Name] = p.quantile(results.TTFT.Mean, l.quantile)
		}
		if p = p.under(slo); p.goals != nil {
			all = append(all, p.meanEffort(b, func(seed int) []int { return order(p, seed) }).points)
		}
	}
	return all
}

// commandOrder is searchOrder through the command.
func (p measuredProblem) commandOrder(folder *product.Folder, seed int) []int {
	args := []string{"tune", "--replay", p.path, "--seed", strconv.Itoa(seed)}
	for name, limit := range p.slo {
		args = append(args, "--slo", fmt.Sprintf("%s=%g", name, limit))
	}
	var course replay.Course
	if folder.JSON(&course, append(args, "--launches", "8")...); !slices.ContainsFunc(course.Order, p.isGoal) {
		folder.JSON(&course, args...)
	}
	return course.Order
}

func (l ttftLimit) print(title string, points []float64) (median, high float64) {
	slices.Sort(points)
	below, part := math.Modf(0.9 * float64(len(points)-1))
	median, high = tuneMedian(points), (1-part)*points[int(below)]+part*points[int(math.Ceil(below+part))]
	fmt.Printf("| %s | %s | %d | %.1f | %.1f | %.1f |\n", title, l.name, len(points), median, high, slices.Max(points))
	return median, high
}

func (l ttftLimit) check(b *testing.B, title string, all []float64) {
	median, high := l.print(title, all)
	reportAtMost(b, median, title+"-"+l.name+"-p50", 4.5)
	reportAtMost(b, high, title+"-"+l.name+"-p90", 7)
}
