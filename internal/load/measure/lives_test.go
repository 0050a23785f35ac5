package measure

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/infersweep/infersweep/internal/load/client"
	"github.com/infersweep/infersweep/internal/results"
)

// talk adds the first turns of a conversation of four. Each takes a quarter of a second, and so does each pause.
func (ls lives) talk(id int64, part int, began float64, turns int) {
	for turn := range turns {
		sent := began + float64(turn)/2
		ls.add(&results.Request{OK: true, Conversation: &id, SentS: sent, EndedS: sent + 0.25}, client.Place{Part: part, Due: 4})
	}
}

func TestTheWindowOfConversationsLeavesOutTheirRampAndDrain(t *testing.T) {
	arriving := lives{}
	for id := range int64(20) {
		arriving.talk(id, 0, float64(id)/2, 4)
	}
	assert.Equal(t, window{start: 3.25, end: 9.5, opening: 4}, arriving.window())

	arriving.add(&results.Request{OK: true, Conversation: new(int64(20)), SentS: -0.5, EndedS: -0.25}, client.Place{Due: 1})
	assert.InDelta(t, 1.25, arriving.window().start, 1e-9, "a short first one does not end the ramp")

	mixed := lives{}
	for index := range int64(100) {
		mixed.add(&results.Request{OK: true, Index: index, SentS: float64(index), EndedS: float64(index) + 0.5}, client.Place{Due: 1})
	}
	mixed.talk(0, 1, 10, 4)
	assert.Equal(t, window{start: 11.75, end: 99, opening: 2}, mixed.window())

	cutOff := lives{}
	cutOff.talk(0, 0, 0, 3)
	cutOff.talk(1, 0, 1, 1)
	assert.Greater(t, cutOff.window().start, cutOff.window().end)
}

func TestUsersWhoThinkCountForTheWholeDuration(t *testing.T) {
	p := talking(client.Load{Concurrency: 1, Duration: 300 * time.Millisecond})
	p.Workload.ThinkTime = time.Minute
	row, _ := new(recorder).measure(t, p)
	assert.InDelta(t, 1/0.3, number(t, row, results.RequestRPS), 1e-9)
}
