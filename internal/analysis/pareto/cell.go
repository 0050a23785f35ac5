// Package pareto turns result rows into cells, cells into comparable groups, and
// groups into fronts. It reads no files and changes none of its inputs.
package pareto

import (
	"cmp"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/results"
)

// Identity lists the columns that Latest, Cells and Groups need.
var Identity = []*results.Column{
	results.Experiment, results.RunID, results.CellID, results.PointID, results.StartedAt, results.Status,
	results.Source, results.Harness, results.GPU, results.NumGPUs, results.EngineVersion, results.EngineFingerprint,
	results.Model, results.Workload,
}

// Latest keeps the newest row of each point of each experiment, in the order in
// which the points first appear. A skipped row never hides one that was tried.
func Latest(rows []results.Row) []results.Row {
	latest := make([]results.Row, 0, len(rows))
	places := make(map[[2]string]int, len(rows))
	for _, row := range rows {
		key := [2]string{row.Text(results.Experiment), row.Text(results.PointID)}
		if i, seen := places[key]; !seen {
			places[key] = len(latest)
			latest = append(latest, row)
		} else if supersedes(row, latest[i]) {
			latest[i] = row
		}
	}
	return latest
}

// CurrentBuild drops the repeats that an earlier run measured on another build of
// the engine than their cell's newest. Latest keeps them if the later run had fewer repeats.
func CurrentBuild(rows []results.Row) []results.Row {
	build := func(row results.Row) string { return row.Text(results.EngineFingerprint) }
	if !slices.ContainsFunc(rows, func(row results.Row) bool { return build(row) != build(rows[0]) }) {
		return rows
	}
	key := func(row results.Row) [2]string {
		return [2]string{row.Text(results.Experiment), row.Text(results.CellID)}
	}
	newest := map[[2]string]results.Row{}
	for _, row := range rows {
		if old, seen := newest[key(row)]; build(row) != "" && (!seen || supersedes(row, old)) {
			newest[key(row)] = row
		}
	}
	return slices.DeleteFunc(slices.Clone(rows), func(row results.Row) bool {
		current := newest[key(row)]
		return build(row) != "" && build(row) != build(current) && row.Text(results.RunID) != current.Text(results.RunID)
	})
}

func supersedes(row, old results.Row) bool {
	if skipped(row) != skipped(old) {
		return skipped(old)
	}
	return byAge(row, old) >= 0
}

func skipped(r results.Row) bool { return r.Text(results.Status) == results.StatusSkipped }

func byAge(a, b results.Row) int { return a.Time(results.StartedAt).Compare(b.Time(results.StartedAt)) }

// CellRows is the rows of one cell, oldest first. Medians are taken on demand, so
// a cell costs little beyond its rows.
type CellRows struct {
	OK, Failed []results.Row
	// Rounds measured the cell again to confirm a winner. It may be nil, and its rows may or may not be among the others.
	Rounds *CellRows
}

// Cells combines repeats, in the order in which cells first appear. Rows that
// differ in experiment, source, harness, GPU type or engine build stay apart.
func Cells(rows []results.Row) []*CellRows {
	var repeats [][]results.Row
	places := make(map[[2]string]int, len(rows))
	for _, row := range rows {
		key := [2]string{row.Text(results.Experiment), cmp.Or(row.Text(results.CellID), row.Text(results.PointID))}
		i, seen := places[key]
		if !seen {
			i, places[key] = len(repeats), len(repeats)
			repeats = append(repeats, nil)
		}
		repeats[i] = append(repeats[i], row)
	}
	cells := make([]*CellRows, 0, len(repeats))
	for _, rows := range repeats {
		cells = append(cells, split(rows)...)
	}
	return cells
}

// split places the ok rows first, so that failures can join the cells they make.
func split(repeats []results.Row) []*CellRows {
	slices.SortStableFunc(repeats, byAge)
	var cells []*CellRows
	home := func(row results.Row) *CellRows {
		for _, cell := range slices.Backward(cells) {
			if cell.admits(row) {
				return cell
			}
		}
		cells = append(cells, &CellRows{})
		return cells[len(cells)-1]
	}
	for _, row := range repeats {
		if row.OK() {
			cell := home(row)
			cell.OK = append(cell.OK, row)
		}
	}
	for _, row := range repeats {
		if !row.OK() {
			cell := home(row)
			cell.Failed = append(cell.Failed, row)
		}
	}
	return cells
}

var setup = []*results.Column{results.Source, results.Harness, results.GPU, results.EngineVersion, results.EngineFingerprint}

// admits lets a failure leave things unknown: a server that never started reported no version.
func (c *CellRows) admits(row results.Row) bool {
	for _, column := range setup {
		if value := row.Text(column); value != c.Text(column) && (value != "" || row.OK()) {
			return false
		}
	}
	return true
}

// Head is the row that lends the cell its labels: the newest, preferring ok ones.
func (c *CellRows) Head() results.Row {
	if len(c.OK) > 0 {
		return c.OK[len(c.OK)-1]
	}
	return c.Failed[len(c.Failed)-1]
}

// Text returns a text column of the head row.
func (c *CellRows) Text(column *results.Column) string { return c.Head().Text(column) }

// Number returns a column that is not text. A measurement is the median over the
// ok rows, rounded if it is a count, and null if any of them lacks it.
func (c *CellRows) Number(column *results.Column) (float64, bool) {
	switch {
	case column == results.NRepeats:
		return float64(len(c.OK)), true
	case column == results.NFailed:
		return float64(len(c.Failed)), true
	case !column.Measured:
		return c.Head().Number(column)
	case len(c.OK) == 0:
		return 0, false
	}
	values := c.appendValues(make([]float64, 0, 8), column)
	if values == nil {
		return 0, false
	}
	slices.Sort(values)
	median := (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	if column.Kind == results.Int {
		median = math.Round(median)
	}
	return median, true
}

// Overloaded reports whether the queue kept growing in half or more of the ok rows.
func (c *CellRows) Overloaded() bool {
	overloaded := 0
	for _, row := range c.OK {
		if row.Overloaded() {
			overloaded++
		}
	}
	return overloaded > 0 && 2*overloaded >= len(c.OK)
}

// Meets reports whether the cell has an ok row and keeps every limit, in its rounds too. A null breaks its limit, and an overload breaks any.
func (c *CellRows) Meets(slo results.SLO) bool {
	return c.keeps(slo) && (len(slo) == 0 || !c.Refuted(slo))
}

func (c *CellRows) keeps(slo results.SLO) bool {
	if len(slo) > 0 && c.Overloaded() {
		return false
	}
	for name, limit := range slo {
		if factor, known := c.excess(name, limit); !known || factor > 0 {
			return false
		}
	}
	return len(c.OK) > 0
}

// Unscored reports whether the cell lacks a score that the SLO limits.
func (c *CellRows) Unscored(slo results.SLO) bool {
	return slices.ContainsFunc(slo.EvalColumns(), func(score *results.Column) bool { return c.Values(score) == nil })
}

// excess returns the factor by which the cell breaks a limit, which is 0 if it keeps it or the limit does not apply.
func (c *CellRows) excess(name string, limit float64) (factor float64, known bool) {
	column := results.Lookup(name)
	if column == nil || !column.Numeric() {
		return 0, false
	}
	switch v, known := c.Number(column); {
	case !column.AppliesTo(c.Head()):
		return 0, true
	case !known || column.Keeps(v, limit):
		return 0, known
	case column.Better == results.Higher && v <= 0:
		return math.Inf(1), true
	case column.Better == results.Higher:
		return limit / v, true
	default:
		return v / limit, true
	}
}

func (c *CellRows) numberOrNaN(column *results.Column) float64 {
	if v, ok := c.Number(column); ok {
		return v
	}
	return math.NaN()
}

var derived = slices.DeleteFunc(results.Columns(), func(c *results.Column) bool { return c.Stored && !c.Measured })

// Row returns the cell as a results row, with the warnings of all its ok repeats.
func (c *CellRows) Row() results.Row {
	row := c.Head().Clone()
	for _, column := range derived {
		row.SetNumber(column, c.numberOrNaN(column))
	}
	parts := row.PartNames()
	row.SetParts(parts, func(part int, figure *results.Column) float64 {
		return c.numberOrNaN(results.PartColumn(parts[part], figure))
	})
	if row.Value(results.Sustained) != nil {
		row.SetBool(results.Sustained, !c.Overloaded())
	}
	for _, repeat := range c.OK {
		row.Warn(repeat.Warnings()...)
	}
	return row
}

// Rows returns each cell as a results row. It is never nil.
func Rows(cells []*CellRows) []results.Row {
	rows := make([]results.Row, len(cells))
	for i, cell := range cells {
		rows[i] = cell.Row()
	}
	return rows
}

// Interval returns the plausible values of a measurement, or nil. Repeats share one score, which has an interval of its own.
func (c *CellRows) Interval(column *results.Column) *stats.Interval {
	if name := column.Eval(); name != "" {
		return c.Head().Scores()[name].Interval
	}
	return stats.MeanInterval(c.Values(column))
}

// Values returns a column of each ok row, or nil if any lacks it.
func (c *CellRows) Values(column *results.Column) []float64 { return c.appendValues(nil, column) }

func (c *CellRows) appendValues(values []float64, column *results.Column) []float64 {
	for _, row := range c.OK {
		v, ok := row.Number(column)
		if !ok {
			return nil
		}
		values = append(values, v)
	}
	return values
}
