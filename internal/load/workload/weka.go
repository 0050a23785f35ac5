package workload

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

// wekaTrace is one session of a coding agent. Its times are in seconds.
type wekaTrace struct {
	BlockSize int           `json:"block_size"`
	Scope     string        `json:"hash_id_scope"`
	Requests  []wekaRequest `json:"requests"`
}

// wekaRequest is a request, or a subagent with Requests of its own.
type wekaRequest struct {
	Type       string        `json:"type"`
	Time       float64       `json:"t"`
	Took       float64       `json:"api_time"`
	Think      *float64      `json:"think_time"`
	In         tokenCount    `json:"in"`
	Out        tokenCount    `json:"out"`
	HashIDs    []int64       `json:"hash_ids"`
	DurationMS *float64      `json:"duration_ms"`
	Requests   []wekaRequest `json:"requests"`
}

func (s Spec) readWeka(r io.Reader, visit func(sample)) error {
	return s.eachValue(r, func(text json.RawMessage) (bool, error) {
		trace := wekaTrace{BlockSize: 64}
		if err := decodeObject(text, &trace); err != nil {
			return false, err
		}
		if err := checkLength("block_size", trace.BlockSize); err != nil {
			return false, err
		}
		c, err := trace.session(trace.Requests)
		if err == nil && len(c.turns) == 0 {
			err = errors.New(`a Weka trace needs "requests" of its own, beside any subagents`)
		}
		if err == nil {
			c.capTurns(s.Turns)
			visit(sample{session: c, ownIDs: trace.Scope != "global", at: untimed})
		}
		return true, err
	})
}

func (t wekaTrace) session(requests []wekaRequest) (*session, error) {
	c := &session{}
	var ended float64     // when the last turn did
	var running []float64 // when each subagent ended
	for i, r := range requests {
		waited := max(r.Time-ended, 0)
		if r.Think != nil {
			waited = *r.Think
		}
		pause, sound := recordedTime(waited, time.Second)
		if !sound {
			return nil, fmt.Errorf(`request %d: "t" and "think_time" must be in seconds, from 0 up`, i+1)
		}
		if r.Type == "subagent" {
			child, err := t.session(r.Requests)
			if err != nil {
				return nil, fmt.Errorf("request %d, a subagent: %w", i+1, err)
			}
			if len(child.turns) > 0 {
				c.forks, running = append(c.forks, tracedFork{len(c.turns), len(c.turns), pause, child}), append(running, r.Time+r.span())
			}
			continue
		}
		// Requests that were cut off have no output, and a prompt may be empty.
		if err := cmp.Or(checkLength("in", cmp.Or(int(r.In), min(len(r.HashIDs)+int(r.Out), 1))), checkLength("out", cmp.Or(r.Out, 1))); err != nil {
			return nil, fmt.Errorf("request %d: %w", i+1, err)
		}
		for j, end := range running {
			if end > r.Time { // this turn was sent without waiting for it
				c.forks[j].until++
			}
		}
		c.turns = append(c.turns, sample{isl: max(int(r.In), 1), osl: max(int(r.Out), 1), think: pause, blocks: newBlockIDs(t.BlockSize, r.HashIDs)})
		ended = r.Time + r.Took
	}
	return c, nil
}

// span is how long a subagent ran. It has at least one request.
func (r wekaRequest) span() float64 {
	if r.DurationMS != nil {
		return *r.DurationMS / 1000
	}
	last := r.Requests[len(r.Requests)-1]
	return last.Time + last.Took - r.Requests[0].Time
}
