package summary

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/infersweep/infersweep/internal/analysis/confirm"
	"github.com/infersweep/infersweep/internal/analysis/pareto"
	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/results"
)

// The sentences here are what the terminal, the report and the JSON all say of a front, so that none claims more than another.

func percent(ratio float64) string { return fmt.Sprintf("%+.1f%%", 100*(ratio-1)) }

func count(n int, noun string) string {
	if n == 0 {
		return "no " + noun
	}
	return english.Plural(n, noun, noun+"s")
}

// Launches counts them in words.
func Launches(n int) string { return english.Plural(n, "launch", "launches") }

// Gaps says which cells the front leaves out, and whether the rest ran alike.
func (f *Front) Gaps() (gaps []string) {
	for _, out := range f.LeftOut {
		gaps = append(gaps, fmt.Sprintf("Left out: %s, as %s.", count(out.Cells, "cell"), out.Why))
	}
	var hosts []string
	for _, cell := range f.Cells {
		for _, row := range cell.OK {
			if host := row.Text(results.Host); host != "" && !slices.Contains(hosts, host) {
				hosts = append(hosts, host)
			}
		}
	}
	if slices.Sort(hosts); len(hosts) > 1 && len(f.Cells) > 1 {
		named := strings.Join(hosts[:min(len(hosts), mostNamed)], ", ")
		if len(hosts) > mostNamed {
			named += ", ..."
		}
		gaps = append(gaps, fmt.Sprintf("These cells ran on different hosts (%s), which may differ in speed.", named))
	}
	return gaps
}

// Caveats are for a front that is shown without its winner, and so without Doubts.
func (f *Front) Caveats() []string { return append(f.Gaps(), f.disputes()...) }

// disputes says where the rounds that confirmed a winner do not bear out the rows on the front.
func (f *Front) disputes() (disputes []string) {
	var drifts []confirm.Drift
	failed, broke := 0, 0
	for _, cell := range f.Cells {
		if before, after, drifted := cell.Drift(); drifted {
			drifts = append(drifts, confirm.Drift{Before: before, After: after})
		}
		if cell.Refuted(nil) {
			failed++
		} else if cell.Refuted(f.slo) {
			broke++
		}
	}
	if confirm.SortDrifts(drifts); f.Verdict != nil && len(f.Verdict.Drift) > 0 {
		drifts = f.Verdict.Drift
	}
	if len(drifts) > 0 {
		d := drifts[0]
		disputes = append(disputes, fmt.Sprintf("Drift: measured again, %s disagreed with the stored rows, by up to %s (%.4g, then %.4g). "+
			"So the new rows are compared only with each other, and the front shows the first ones.",
			count(len(drifts), "finalist"), percent(d.After/d.Before), d.Before, d.After))
	}
	if failed > 0 {
		disputes = append(disputes, fmt.Sprintf("Measured again, %s failed in half of the launches or more.", count(failed, "cell")))
	}
	if broke > 0 {
		disputes = append(disputes, fmt.Sprintf("Measured again, %s no longer met the SLO.", count(broke, "cell")))
	}
	return disputes
}

// Doubts says why the best point might not be the best.
func (f *Front) Doubts() (doubts []string) {
	sayf := func(format string, args ...any) { doubts = append(doubts, fmt.Sprintf(format, args...)) }
	switch v := f.Verdict; {
	case f.Best == nil || v != nil && v.Confirmed:
	case v == nil && len(f.Cells) > 1:
		launches := "one launch"
		if len(f.Best.OK) > 1 {
			launches = fmt.Sprintf("the %d launches that chose it", len(f.Best.OK))
		}
		sayf("Not confirmed: the winner rests on %s, with %s within %.0f%% of it. Running with --confirm 3 measures the finalists again.",
			launches, count(f.Close, "other cell"), 100*confirm.Close)
	case v == nil && len(f.Best.OK) == 1:
		sayf("Not confirmed: this figure rests on one launch.")
	case v == nil:
	case v.Rounds < 2:
		sayf("Not confirmed: that takes two or more rounds in which the finalists are measured side by side.")
	case len(v.Ties) > 0:
		sayf("Not confirmed: %s side by side could not tell it from %s. More rounds might.", count(v.Rounds, "round"), count(len(v.Ties), "other finalist"))
	default:
		sayf("Not confirmed: %s could not be measured again.", count(max(v.Unseated, 1), "rival"))
	}
	if f.unsearched > 0 {
		sayf("The search was for %s alone, and says nothing of the spec's %s. --workload chooses another, and a mix tunes for all at once.",
			f.Workload, count(f.unsearched, "other workload"))
	}
	return slices.Concat(doubts, f.disputes(), f.doubtScores())
}

// Proof says what confirms the winner, or is empty.
func (f *Front) Proof() string {
	switch v := f.Verdict; {
	case v == nil || !v.Confirmed:
		return ""
	case v.Finalists == 1 && len(f.slo) == 0:
		return fmt.Sprintf("Confirmed: it held in %s, and has no rival left.", count(v.Rounds, "round"))
	case v.Finalists == 1:
		return fmt.Sprintf("Confirmed: it held in %s, and no other variant meets the SLO.", count(v.Rounds, "round"))
	default:
		return fmt.Sprintf("Confirmed: it beat %s in %s side by side.", count(v.Finalists-1, "other finalist"), count(v.Rounds, "round"))
	}
}

// Gain compares the best point with the baseline's, or is empty if there is no baseline. describe names a cell's figure.
func (f *Front) Gain(describe func(*pareto.CellRows) string) string {
	baseline, ratio, interval, caveat := f.Baseline, 0.0, (*stats.Interval)(nil), "too few repeats for an interval"
	if v := f.Verdict; v != nil {
		if baseline = nil; v.Ratio != nil {
			baseline, ratio = v.Baseline.Cell(), *v.Ratio
		}
		if caveat = "not measured side by side often enough to be sure"; v.Rounds > 1 {
			interval = v.RatioInterval
		}
	} else if baseline != nil {
		best, _ := f.Best.Number(f.Y)
		base, _ := baseline.Number(f.Y)
		ratio, interval = best/base, stats.RatioInterval(baseline.Values(f.Y), f.Best.Values(f.Y), stats.Confidence)
	}
	switch {
	case !f.HasBaseline || math.IsInf(ratio, 0) || math.IsNaN(ratio):
		return ""
	case baseline == nil && f.baselineUnscored:
		return "The baseline lacks a score that the SLO limits, so no gain over it can be given."
	case baseline == nil:
		return "The baseline meets the SLO at no load that was tried."
	case baseline.Text(results.CellID) == f.Best.Text(results.CellID):
		return "Nothing that was tried beat the baseline."
	case f.Verdict == nil && (baseline.Disputed() || f.Best.Disputed()):
		return "No gain over the baseline can be given, as the first rows did not hold when they were measured again."
	case interval == nil:
		return fmt.Sprintf("%s %s over the baseline's best (%s); %s.", percent(ratio), f.Objective.Name, describe(baseline), caveat)
	case interval.Contains(1):
		return fmt.Sprintf("No detectable gain over the baseline (%s to %s).", percent(interval.Low), percent(interval.High))
	}
	return fmt.Sprintf("%s (%s to %s) %s over the baseline's best (%s).",
		percent(ratio), percent(interval.Low), percent(interval.High), f.Objective.Name, describe(baseline))
}

// SearchCost says how a search ended, and what it took.
func SearchCost(o *confirm.Outcome) string {
	confirming := ""
	if o.ConfirmLaunches > 0 {
		confirming = fmt.Sprintf(" (%d of them to confirm)", o.ConfirmLaunches)
	}
	return fmt.Sprintf("The search ended on %s. It took %s%s, %s and %.3g GPU-hours.", o.Stopped, Launches(o.Launches), confirming, count(o.Points, "point"), o.GPUHours)
}

// Untried says what a search never launched, or is empty.
func Untried(o *confirm.Outcome) string {
	return strings.TrimSpace(passedOver(o.Untried) + " " + overBudget(o.OverBudget))
}

func overBudget(over *confirm.OverBudget) string {
	if over == nil {
		return ""
	}
	text := fmt.Sprintf("Left out for needing more than the budget of %s: %s", count(over.GPUs, "GPU"), count(over.Variants, "variant"))
	if over.Baseline {
		text += ", including the baseline"
	}
	return text + "."
}

func passedOver(u *confirm.Untried) string {
	switch {
	case u == nil:
		return ""
	case u.Variants <= mostNamed:
		return fmt.Sprintf("Not tried: %s (%s).", count(u.Variants, "variant"), strings.Join(u.Labels, "; "))
	case len(u.Values) > 0:
		return fmt.Sprintf("Not tried: %d variants, among them all with %s.", u.Variants, strings.Join(u.Values, ", "))
	default:
		return fmt.Sprintf("Not tried: %d variants, though each value of each setting was.", u.Variants)
	}
}
