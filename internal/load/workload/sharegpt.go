package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// vLLM's filter, in tokens.
const (
	shortest      = 4
	longestPrompt = 1024
	longestTotal  = 2048
)

const (
	// markerRoom is what max_isl allows for a marker.
	markerRoom = 8
	// mostBytesPerToken rules out long texts without tokenising or keeping them.
	mostBytesPerToken = 64
	// checkedConversations are parsed when a spec for single prompts is read.
	checkedConversations = 1000
)

// conversation holds the first two turns or else the whole, and a place in the seeded order.
type conversation struct {
	prompt, answer string
	whole          *chat
	rank           uint64
}

// checkShareGPT visits the whole conversations that a point would draw first, as their lengths have no bound.
func (s Spec) checkShareGPT(r io.Reader, visit func(sample)) error {
	if s.Converses() {
		drawn, err := s.drawShareGPT(r, fewestSamples)
		for _, c := range drawn {
			visit(sample{chat: c.whole, at: untimed})
		}
		return err
	}
	seen := 0
	return s.readShareGPT(r, func(conversation) bool {
		visit(sample{at: untimed})
		seen++
		return seen < checkedConversations
	})
}

// loadShareGPT returns the first conversations of a seeded shuffle that pass the filter.
func (s Spec) loadShareGPT(ctx context.Context, tokens *counter, wanted int) ([]sample, error) {
	var samples []sample
	for tried, drawn := 0, 2*wanted; ; tried, drawn = drawn, 2*drawn {
		var candidates []conversation
		err := s.scanUnchanged(ctx, func(r io.Reader) (err error) {
			candidates, err = s.drawShareGPT(r, drawn)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, c := range candidates[tried:] {
			sample, keep, err := s.filter(ctx, tokens, c)
			if err != nil {
				return nil, err
			}
			if keep {
				if samples = append(samples, sample); len(samples) == wanted {
					return samples, nil
				}
			}
		}
		if exhausted := len(candidates) < drawn; exhausted && len(samples) > 0 {
			return samples, nil
		} else if exhausted {
			return nil, fmt.Errorf("%s: no conversation has a prompt of %d to %d tokens and an answer that fits", s.Path, shortest, longestPrompt)
		}
	}
}

func (s Spec) filter(ctx context.Context, tokens *counter, c conversation) (_ sample, keep bool, _ error) {
	if c.whole != nil {
		return sample{chat: c.whole}, true, s.countOutputs(ctx, c.whole, tokens)
	}
	isl, err := tokens.count(ctx, c.prompt)
	if err != nil || isl < shortest || isl > longestPrompt {
		return sample{}, false, err
	}
	if s.OSL > 0 {
		return sample{text: c.prompt, isl: isl}, isl+max(s.OSL, s.MaxOSL) <= longestTotal, nil
	}
	osl, err := tokens.count(ctx, c.answer)
	return sample{text: c.prompt, isl: isl, osl: osl}, osl >= shortest && isl+osl <= longestTotal, err
}

// drawShareGPT returns the start of the shuffle, holding no more than twice that.
func (s Spec) drawShareGPT(r io.Reader, count int) ([]conversation, error) {
	var kept []conversation
	worst, random := uint64(math.MaxUint64), generator("%d shuffle", s.Seed)
	trim := func() {
		slices.SortFunc(kept, func(a, b conversation) int { return cmp.Compare(a.rank, b.rank) })
		if len(kept) > count {
			kept, worst = slices.Delete(kept, count, len(kept)), kept[count-1].rank
		}
	}
	err := s.readShareGPT(r, func(c conversation) bool {
		if s.OSL > 0 {
			c.answer = ""
		}
		fits := len(c.prompt) <= longestPrompt*mostBytesPerToken && len(c.answer) <= longestTotal*mostBytesPerToken
		if c.rank = random.Uint64(); fits && c.rank < worst {
			if kept = append(kept, c); len(kept) == 2*count {
				trim()
			}
		}
		return true
	})
	trim()
	return kept, err
}

// readShareGPT visits each conversation of two turns or more, until visit returns false.
func (s Spec) readShareGPT(r io.Reader, visit func(conversation) bool) error {
	usable := false
	err := s.eachValue(r, func(text json.RawMessage) (bool, error) {
		var entry shareGPTEntry
		if err := decodeObject(text, &entry); err != nil || len(entry.Turns) < 2 || entry.Turns[0] == nil || entry.Turns[1] == nil {
			return true, err
		}
		c := conversation{prompt: entry.Turns[0].Value, answer: entry.Turns[1].Value}
		if s.Converses() {
			if c = (conversation{whole: s.shareGPTChat(entry)}); c.whole == nil {
				return true, nil
			}
		}
		usable = true
		return visit(c), nil
	})
	if err == nil && !usable {
		return fmt.Errorf(`%s has no "conversations" of two turns or more`, s.Path)
	}
	return err
}

type shareGPTEntry struct {
	Turns []*shareGPTTurn `json:"conversations"`
	// Sets for fine-tuning have these beside the turns, as text or as JSON.
	System json.RawMessage `json:"system"`
	Tools  json.RawMessage `json:"tools"`
}

// speakers gives their roles. A tool's call and its result take turns as an answer and a question do.
var speakers = map[string]string{
	"human": roleUser, "user": roleUser, "observation": roleUser, "tool": roleUser, "system": "system",
	"gpt": roleAssistant, "chatgpt": roleAssistant, "assistant": roleAssistant, "bard": roleAssistant, "bing": roleAssistant, "function_call": roleAssistant,
}

type shareGPTTurn struct {
	From  string `json:"from"`
	Value string `json:"value"`
}

// shareGPTChat keeps the messages that take turns from the user's first on, as chat templates demand.
// It returns nil if there are none.
func (s Spec) shareGPTChat(entry shareGPTEntry) *chat {
	var line chatLine
	expected, system := roleUser, []string{gjson.ParseBytes(entry.System).String(), gjson.ParseBytes(entry.Tools).String()}
	namesUser := slices.ContainsFunc(entry.Turns, func(turn *shareGPTTurn) bool { return turn != nil && speakers[strings.ToLower(turn.From)] == roleUser })
	for i, turn := range entry.Turns {
		if turn == nil || turn.Value == "" {
			break
		}
		stranger := expected
		if namesUser {
			stranger = roleAssistant
		}
		switch role := cmp.Or(speakers[strings.ToLower(turn.From)], stranger); {
		case role == "system" && i == 0:
			system = append(system, turn.Value)
		case role == expected:
			line.Messages = append(line.Messages, textMessage(role, turn.Value))
			expected = map[string]string{roleUser: roleAssistant, roleAssistant: roleUser}[role]
		}
	}
	if system = slices.DeleteFunc(system, func(text string) bool { return text == "" || text == "[]" }); len(system) > 0 {
		line.Messages = slices.Insert(line.Messages, 0, textMessage("system", strings.Join(system, "\n")))
	}
	c, _ := s.newChat(line) // one without a question is passed over, like one that is too short
	return c
}
