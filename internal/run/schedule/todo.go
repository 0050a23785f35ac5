// Package schedule works out, from the stored rows and the workers' surveys, which trials a run has left and where they can run.
package schedule

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/estimate"
	"github.com/infersweep/infersweep/internal/experiment/grid"
	"github.com/infersweep/infersweep/internal/experiment/job"
	"github.com/infersweep/infersweep/internal/fleet"
	"github.com/infersweep/infersweep/internal/protocol"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/store"
)

const (
	// maxCells keeps a trial's history far below Temporal's limit.
	maxCells = 400
	// pageCells and pageTickets bound the payload of Tickets.
	pageCells   = 2000
	pageTickets = 50
)

// Prepare compares the job with the stored rows. It records which rows the run
// reuses, stores rows for points that cannot run, and writes tickets for the rest.
func Prepare(st *store.Store, j *job.Job, base fleet.Need, surveys []protocol.Survey) (protocol.Todo, error) {
	placements, err := placeAll(j, base, surveys)
	if err != nil {
		return protocol.Todo{}, err
	}
	stored, err := loadStored(st, j, reuseColumns)
	if err != nil {
		return protocol.Todo{}, err
	}
	if err := stored.reuseEvals(st, j, placements); err != nil {
		return protocol.Todo{}, err
	}
	draft := draft{job: j, stored: stored, serves: map[int]bool{}}
	order, scouts := scoutsFirst(j.Variants)
	// Repeats go outermost, so that drift over the night does not favour a variant.
	for repeat := range j.Repeats {
		for _, variant := range order {
			if err := draft.add(variant, repeat, placements[variant]); err != nil {
				return protocol.Todo{}, err
			}
		}
	}
	if draft.addEvals(st, placements); len(draft.serves) > 0 || stored.run.RetryFailed {
		scouts = 0
	}
	if _, err := st.Append(draft.skipped...); err != nil {
		return protocol.Todo{}, err
	}
	err = errors.Join(st.SaveCoverage(j.RunID, draft.coverage), st.Save(j.RunID, store.TodoFile, draft.tickets), draft.noteContests(st))
	roomiest := slices.MaxFunc(placements, func(a, b placement) int { return a.capacity - b.capacity })
	return protocol.Todo{Tickets: len(draft.tickets), Scouts: scouts, Capacity: roomiest.capacity, Confirm: j.Confirm > 0}, err
}

// Tickets returns a page of the tickets that Prepare wrote.
func Tickets(st *store.Store, runID string, from int) ([]protocol.Ticket, error) {
	var tickets []protocol.Ticket
	if err := st.Load(runID, store.TodoFile, &tickets); err != nil {
		return nil, err
	}
	end := from
	for cells := 0; end < min(len(tickets), from+pageTickets) && cells < pageCells; end++ {
		cells += len(tickets[end].Cells)
	}
	return tickets[from:end], nil
}

type draft struct {
	job      *job.Job
	stored   *storedRows
	tickets  []protocol.Ticket
	coverage []store.Covered
	skipped  []results.Row
	// serves has the variants with an ok row that is reused.
	serves map[int]bool
}

func (d *draft) add(variant, repeat int, p placement) error {
	v := d.job.Variants[variant]
	var pending []int
	for i, cell := range v.Cells {
		pointID := grid.PointID(cell.ID, repeat)
		skip := skipReason(v, cell, p)
		row, found, err := d.stored.reusable(pointID, p, skip)
		if err != nil {
			return err
		}
		holder := d.job.RunID
		switch {
		case found:
			if holder = row.Text(results.RunID); row.OK() {
				d.serves[variant] = true
			}
		case skip != "":
			if row, err = unmeasured(d.job, v, cell, repeat, p.install, results.StatusSkipped, skip); err != nil {
				return err
			}
			d.skipped = append(d.skipped, row)
		default:
			pending = append(pending, i)
		}
		d.coverage = append(d.coverage, store.Covered{PointID: pointID, RunID: holder})
	}
	for cells := range slices.Chunk(pending, maxCells) {
		d.tickets = append(d.tickets, protocol.Ticket{RunID: d.job.RunID, Variant: variant, Repeat: repeat, Cells: cells, Need: p.need})
	}
	return nil
}

// skipReason says why a cell cannot be measured, or is empty.
func skipReason(v grid.Variant, cell grid.Cell, p placement) string {
	return cmp.Or(estimate.Impossible(v.Server, cell.Workload, cell.Load), p.unmet)
}

func unmeasured(j *job.Job, v grid.Variant, cell grid.Cell, repeat int, install fleet.Install, status, cause string) (results.Row, error) {
	row, err := j.Row(v, cell, repeat, install)
	if err == nil {
		row.SetTime(results.StartedAt, time.Now())
		row.Fail(status, cause)
	}
	return row, err
}

// GiveUp stores the ticket's points as crashed. Having no fingerprint, they are
// measured again by the next run.
func GiveUp(st *store.Store, j *job.Job, t protocol.Ticket, cause string) error {
	v := j.Variants[t.Variant]
	rows := make([]results.Row, len(t.Cells))
	for i, cell := range t.Cells {
		var err error
		if rows[i], err = unmeasured(j, v, v.Cells[cell], t.Repeat, fleet.Install{}, results.StatusCrashed, cause); err != nil {
			return err
		}
	}
	_, err := st.Append(rows...)
	if err == nil && t.Evaluate {
		err = FailEvals(st, j, v, t.Repeat, "", cause)
	}
	return err
}

// minScouts keeps one unlucky launch from stopping a run.
const minScouts = 3

// scoutsFirst orders variants so that the first few show every value of every
// setting and the grid's far corner, and returns how many those are. The rest keep their order.
func scoutsFirst(variants []grid.Variant) (order []int, scouts int) {
	var keys []string
	for _, v := range variants {
		for key := range v.Server.Settings {
			if !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	var rest []int
	seen := map[[2]string]bool{}
	for i, v := range variants {
		known := len(seen)
		for _, key := range keys {
			seen[[2]string{key, v.Server.Settings.Text(key)}] = true
		}
		if len(seen) > known || i == len(variants)-1 {
			order = append(order, i)
		} else {
			rest = append(rest, i)
		}
	}
	return append(order, rest...), max(len(order), minScouts)
}
