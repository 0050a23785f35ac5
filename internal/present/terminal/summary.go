package terminal

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/infersweep/infersweep/internal/analysis/pareto"
	"github.com/infersweep/infersweep/internal/analysis/summary"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/store"
)

// mostListed keeps a summary short when every failure or warning has its own words.
const mostListed = 5

// Summary writes counts, failures, warnings, and each group's front and best point.
func Summary(w io.Writer, st *store.Store, s *summary.Summary) {
	p := newPage(w)
	p.heading(s)
	p.troubles(st, s, mostListed)
	p.evals(s, 4*mostListed)
	p.findings(st, s)
}

// CellColumns are the columns that Show needs in every cell, beyond a summary's own.
var CellColumns = slices.Concat(results.LoadColumns, []*results.Column{results.TTFT.P99, results.TPOT.P99})

// Show is Summary with every cell, failure and warning.
func Show(w io.Writer, st *store.Store, s *summary.Summary) {
	p := newPage(w)
	p.heading(s)
	p.cells(s)
	p.troubles(st, s, len(s.Failures)+len(s.Warnings))
	p.evals(s, len(s.Evals))
	p.findings(st, s)
}

func (p page) heading(s *summary.Summary) {
	p.sayf(bold, "%s, run %s", s.Experiment, s.RunID)
	total, parts := s.Counts[results.StatusOK], []string{fmt.Sprint(s.Counts[results.StatusOK], " ok")}
	for _, status := range slices.Sorted(maps.Keys(s.Counts)) {
		if status != results.StatusOK {
			total, parts = total+s.Counts[status], append(parts, fmt.Sprintf("%d %s", s.Counts[status], status))
		}
	}
	reused := ""
	if s.Reused > 0 {
		reused = fmt.Sprintf(" (%d from earlier runs)", s.Reused)
	}
	p.sayf(plain, "%s: %s%s", count(total, "point"), strings.Join(parts, ", "), reused)
	if slices.ContainsFunc(s.Cells, isSimulated) && !slices.ContainsFunc(s.Fronts, func(f summary.Front) bool { return isSimulated(f.Cells[0]) }) {
		p.sayf(yellow, "SIMULATED: failures below come from a simulator, not from a real server.")
	}
}

func isSimulated(cell *pareto.CellRows) bool {
	return cell.Text(results.Source) == results.SourceSimulated
}

func (p page) cells(s *summary.Summary) {
	if len(s.Cells) == 0 {
		return
	}
	var rest []field
	for _, c := range []*results.Column{results.Workload, results.GPU, results.Harness, results.Source} {
		if f := textField(c); varies(s.Cells, f) {
			rest = append(rest, f)
		}
	}
	throughput := results.OutputTPSPerGPU
	if slices.ContainsFunc(s.Fronts, func(f summary.Front) bool { return f.Total }) {
		throughput = results.OutputTPS
	}
	rest = append(rest, figures(s.Cells, append([]*results.Column{throughput, results.UserE2ETPS}, latencies(s.SLO)...)...)...)
	p.line("")
	if slices.ContainsFunc(s.Cells, isSimulated) {
		p.sayf(yellow, "Cells (SIMULATED)")
	} else {
		p.sayf(bold, "Cells")
	}
	p.cellTable(s.Cells, differing(s.Cells), append(rest, textField(results.Status)))
}

func (p page) troubles(st *store.Store, s *summary.Summary, most int) {
	section := func(name string, n int, item func(i int)) {
		if n > 0 {
			p.line("")
			p.sayf(bold, "%s", name)
		}
		for i := range min(n, most) {
			item(i)
		}
		if n > most {
			p.sayf(plain, "  and %d more; see them all with", n-most)
			p.command("    ", invocation(st, "show", s.RunID))
		}
	}
	section("Failures", len(s.Failures), func(i int) {
		f := s.Failures[i]
		p.sayf(plain, "  %d %s: %s", f.Points, f.Status, cmp.Or(f.Cause, "no cause was recorded"))
		if _, err := os.Stat(st.Trial(f.RunID, f.TrialID).Log); err == nil {
			p.command("    ", invocation(st, "logs", f.RunID, f.TrialID))
		}
	})
	section("Warnings", len(s.Warnings), func(i int) {
		p.sayf(plain, "  %s: %s", count(s.Warnings[i].Points, "point"), s.Warnings[i].Text)
	})
}

// invocation is a command of ours that works as pasted: it names the data directory unless that is the default.
func invocation(st *store.Store, args ...string) string {
	if usual, err := filepath.Abs(cmp.Or(os.Getenv("INFERSWEEP_DATA"), "data")); err != nil || usual != st.Dir() {
		args = append(args, "--data", st.Dir())
	}
	return "infersweep " + shellquote.Join(args...)
}

func (p page) findings(st *store.Store, s *summary.Summary) {
	for _, f := range s.Fronts {
		p.line("")
		p.front(f, differing(f.Cells), s.SLO, f.Gaps())
		settings := differing(f.Cells, s.Swept...)
		p.line("")
		if f.Best == nil {
			p.noBest(f, settings, s.SLO)
		} else {
			p.best(s, f, settings)
		}
		for _, doubt := range f.Doubts() {
			p.sayf(yellow, "  %s", doubt)
		}
		if s.Tune != nil && f.Verdict != nil {
			p.searchCost(s.Tune)
		}
		if f.Best != nil {
			p.serving(st, f.Winner())
		}
	}
	if len(s.Fronts) > 1 {
		p.line("")
		p.sayf(plain, "These %d groups are not compared with each other. With --json, bests has each one's winner, and best that of the first: %s.",
			len(s.Fronts), Title(s.Fronts[0]))
	}
}

func (p page) serving(st *store.Store, cell *pareto.CellRows) {
	command := cell.Text(results.Command)
	if command == "" {
		return
	}
	p.line("")
	if cell.Head().Deployed() {
		p.sayf(bold, "This writes a script that serves it:")
		p.command("  ", "infersweep recipes export "+cell.Text(results.Experiment)+" --format shell --point "+cell.Text(results.VariantID))
		return
	}
	p.sayf(bold, "Serve it with:")
	p.command("  ", command)
	if config := st.ReadConfig(cell.Head()); config != "" {
		p.line("")
		p.file("  ", store.ConfigFile, []byte(config))
	}
}
