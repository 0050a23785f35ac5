package workload

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tidwall/gjson"
)

// mooncakeBlock is the tokens that one of Mooncake's hash ids stands for.
const mooncakeBlock = 512

// untimed is the time of a line without one.
const untimed = -1

type mooncakeLine struct {
	Timestamp    *float64    `json:"timestamp"`
	InputLength  tokenCount  `json:"input_length"`
	OutputLength *tokenCount `json:"output_length"`
	HashIDs      []int64     `json:"hash_ids"`
	// Session is text or a number, which may be too long for a float.
	Session *json.RawMessage `json:"session_id"`
	Delay   *float64         `json:"delay"`
}

// readMooncake holds conversations back until the end, since any line may add to any of them.
// With Sessions set, a line without a session is a conversation of one turn.
func (s Spec) readMooncake(r io.Reader, visit func(sample)) error {
	var openers []sample
	sessions := map[string]*session{}
	err := s.eachLine(r, func(number int, text []byte) error {
		var line mooncakeLine
		if err := decodeObject(text, &line); err != nil {
			return err
		}
		turn, err := line.sample(s)
		if err != nil {
			return err
		}
		turn.line = number
		if line.Session == nil && !s.Sessions {
			visit(turn)
			return nil
		}
		id := ""
		if line.Session != nil {
			id = "=" + gjson.ParseBytes(*line.Session).String()
		}
		if line.Session == nil || sessions[id] == nil {
			sessions[id] = &session{}
			openers = append(openers, sample{line: number, at: turn.at, session: sessions[id]})
		}
		return sessions[id].add(turn, line.Delay != nil)
	})
	for _, opener := range openers {
		for i := range opener.session.turns {
			turn := &opener.session.turns[i]
			turn.at = max(turn.at-opener.at, 0)
		}
		opener.session.capTurns(s.Turns)
		visit(opener)
	}
	return err
}

// add takes a turn for a whole prompt if it opens with the same block as the first, and else for new input.
func (c *session) add(turn sample, delayed bool) error {
	if len(c.turns) > 0 {
		first := c.turns[0]
		turn.adds = len(turn.blocks.runs) == 0 || len(first.blocks.runs) == 0 || turn.blocks.runs[0].first != first.blocks.runs[0].first
		last := c.turns[len(c.turns)-1].at
		switch {
		case delayed || turn.at == untimed || first.at == untimed:
			turn.at = last
		case turn.at < last:
			return errors.New(`the "timestamp" is before that of the session's previous line`)
		}
	}
	c.turns = append(c.turns, turn)
	return nil
}

func (l mooncakeLine) sample(s Spec) (turn sample, err error) {
	turn = sample{isl: int(l.InputLength), at: untimed, blocks: newBlockIDs(mooncakeBlock, l.HashIDs)}
	sound := l.Session != nil
	if l.Timestamp != nil {
		turn.at, sound = recordedTime(*l.Timestamp, time.Millisecond)
	}
	if !sound {
		return turn, errors.New(`the line needs a "timestamp" in milliseconds, from 0 up`)
	}
	if l.Delay != nil {
		if turn.think, sound = recordedTime(*l.Delay, time.Millisecond); !sound {
			return turn, errors.New(`"delay" must be in milliseconds, from 0 up`)
		}
	}
	if err := checkLength("input_length", l.InputLength); err != nil {
		return turn, err
	}
	// A session's line may go without ids.
	if blocks := (turn.isl + mooncakeBlock - 1) / mooncakeBlock; len(l.HashIDs) != blocks && (l.Session == nil || len(l.HashIDs) > 0) {
		return turn, fmt.Errorf(`%d tokens need %d "hash_ids", one for each %d, not %d`, l.InputLength, blocks, mooncakeBlock, len(l.HashIDs))
	}
	turn.osl, err = s.outputOf("output_length", l.OutputLength)
	return turn, err
}
