package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// usualAnswer is the output of a turn for which nothing gives a length.
	usualAnswer = 256
	// bytesPerToken is for a recorded answer that nothing can count.
	bytesPerToken = 4
)

// chat is a conversation in text.
type chat struct {
	messages []json.RawMessage
	turns    []chatTurn
	tools    []json.RawMessage
	// toolChoice is nil if the line has none.
	toolChoice json.RawMessage
}

// chatTurn asks for the message at its place. There may be none on record.
type chatTurn struct {
	place, osl int
	// callsTools is set if later messages answer its calls, so that no live answer can replace it.
	callsTools bool
	// shared is the share of its bytes that an earlier conversation began with.
	shared float64
}

// chatLine is a request as an OpenAI client sends it, or one of MT-Bench's questions.
type chatLine struct {
	Messages            []json.RawMessage `json:"messages"`
	Turns               []string          `json:"turns"`
	Tools               []json.RawMessage `json:"tools"`
	ToolChoice          json.RawMessage   `json:"tool_choice"`
	Functions           []json.RawMessage `json:"functions"`
	MaxTokens           tokenCount        `json:"max_tokens"`
	MaxCompletionTokens tokenCount        `json:"max_completion_tokens"`
}

var chatRoles = []string{"system", "developer", roleUser, roleAssistant, "tool"}

var errFunctions = errors.New(`servers ignore the old "functions" and "function_call"; write them as "tools" and "tool_calls"`)

func textMessage(role, text string) json.RawMessage {
	message, _ := json.Marshal(map[string]string{"role": role, "content": text}) // strings always encode
	return message
}

func (s Spec) readChats(r io.Reader, visit func(sample)) error {
	return s.eachLine(r, func(number int, text []byte) error {
		var line chatLine
		if err := decodeObject(text, &line); err != nil {
			return err
		}
		c, err := s.newChat(line)
		if err == nil {
			visit(sample{line: number, chat: c, at: untimed})
		}
		return err
	})
}

// newChat finds the turns: one for each answer, and one at the end if the last message awaits an answer.
func (s Spec) newChat(line chatLine) (*chat, error) {
	c := &chat{messages: line.Messages, tools: line.Tools, toolChoice: line.ToolChoice}
	if len(c.messages) == 0 && len(line.Turns) > 1 && !s.Live() && s.Turns != 1 {
		return nil, errors.New(`"turns" has no answers, which history: recorded needs`)
	}
	for i := 0; len(line.Messages) == 0 && i < len(line.Turns); i++ {
		if i > 0 {
			c.messages = append(c.messages, textMessage(roleAssistant, ""))
		}
		c.messages = append(c.messages, textMessage(roleUser, line.Turns[i]))
	}
	if slices.ContainsFunc(c.tools, func(tool json.RawMessage) bool { return !gjson.ParseBytes(tool).IsObject() }) {
		return nil, errors.New(`each of the "tools" must be an object`)
	}
	if len(line.Functions) > 0 {
		return nil, errFunctions
	}
	awaiting := false
	for place, message := range c.messages {
		role, content := gjson.GetBytes(message, "role"), gjson.GetBytes(message, "content")
		switch {
		case gjson.GetBytes(message, "function_call").IsObject():
			return nil, errFunctions
		case !slices.Contains(chatRoles, role.Str):
			return nil, fmt.Errorf(`message %d needs a "role" that is one of %s`, place+1, strings.Join(chatRoles, ", "))
		case content.Type != gjson.String && !content.IsArray() && (content.Type != gjson.Null || role.Str != roleAssistant):
			return nil, fmt.Errorf(`message %d needs a "content" that is text or a list of parts`, place+1)
		case role.Str == roleAssistant && awaiting:
			c.turns = append(c.turns, chatTurn{place: place, callsTools: gjson.GetBytes(message, "tool_calls.0").Exists()})
		}
		awaiting = role.Str != roleAssistant && (awaiting || role.Str != "system" && role.Str != "developer")
	}
	if awaiting {
		c.turns = append(c.turns, chatTurn{place: len(c.messages)})
	}
	for i, turn := range c.turns {
		if limit := cmp.Or(line.MaxCompletionTokens, line.MaxTokens); limit != 0 && c.text(turn.place) == "" {
			if err := checkLength("max_tokens", limit); err != nil {
				return nil, err
			}
			c.turns[i].osl = int(limit)
		}
	}
	if len(c.turns) == 0 {
		return nil, errors.New(`the line needs "messages" with one from the user, or "turns"`)
	}
	if s.Turns > 0 {
		c.turns = c.turns[:min(s.Turns, len(c.turns))]
	}
	return c, nil
}

// text returns what the model reads or wrote of the message at a place.
func (c *chat) text(place int) string {
	if place == len(c.messages) {
		return ""
	}
	var text strings.Builder
	for _, path := range []string{"content", "content.#.text", "tool_calls.#.function.name", "tool_calls.#.function.arguments"} {
		for _, piece := range gjson.GetBytes(c.messages[place], path).Array() {
			text.WriteString(piece.Str)
		}
	}
	return text.String()
}

// countOutputs gives each turn the length of its recorded answer, unless the workload's overrides it.
func (s Spec) countOutputs(ctx context.Context, c *chat, tokens *counter) error {
	for i := range c.turns {
		if turn, answer := &c.turns[i], c.text(c.turns[i].place); answer != "" && s.OSL == 0 {
			count, err := tokens.countIfAble(ctx, answer)
			if err != nil {
				return err
			}
			turn.osl = cmp.Or(count, (len(answer)+bytesPerToken-1)/bytesPerToken)
		}
	}
	return nil
}

// chatReach takes a word for a token, which few texts fall below.
func (s Spec) chatReach(c *chat, reach *Reach) {
	length, place := 0, 0
	words := func(place int) int { return len(strings.Fields(c.text(place))) }
	for _, tool := range c.tools {
		length += len(strings.Fields(string(tool)))
	}
	for _, turn := range c.turns {
		for ; place < turn.place; place++ {
			length += words(place)
		}
		osl := cmp.Or(max(s.OSL, s.MaxOSL), turn.osl, words(place), usualAnswer)
		if reach.include(length, osl); s.Live() && !turn.callsTools {
			length, place = length+osl, place+1
		}
	}
}

// markShared finds the messages that conversations open with alike, such as a system prompt.
func markShared(samples []sample) {
	seen := map[uint64]bool{}
	for _, s := range samples {
		if s.chat == nil {
			return
		}
		chain, bytes, shared, place := fnv.New64a(), 0, 0, 0
		add := func(text []byte) {
			_, _ = chain.Write(text) // a hash never fails
			if bytes += len(text); seen[chain.Sum64()] {
				shared = bytes
			}
			seen[chain.Sum64()] = true
		}
		for _, tool := range s.chat.tools {
			add(tool)
		}
		for i := range s.chat.turns {
			for ; place < s.chat.turns[i].place; place++ {
				if content := gjson.GetBytes(s.chat.messages[place], "content"); content.IsArray() {
					_, _ = chain.Write([]byte(content.Raw)) // the same text may come with another image
				}
				add([]byte(s.chat.text(place)))
			}
			s.chat.turns[i].shared = float64(shared) / float64(max(bytes, 1))
		}
	}
}

func (w *Workload) chatDialogue(c *chat, index int, round, own string) *Dialogue {
	d := &Dialogue{Session: sessionID(own), Turns: make([]Turn, len(c.turns)), Live: w.spec.Live()}
	for turn := range d.Turns {
		d.Turns[turn].Think = w.spec.pause(index, turn, 0)
	}
	d.Ask = func(turn int, answers []string) Request {
		mark := marker(generator("%s", round))
		_, osl := w.spec.turnLengths(index, turn)
		r := Request{MaxTokens: cmp.Or(osl, c.turns[turn].osl, usualAnswer), Fields: c.toolFields(mark), Continues: turn > 0}
		for _, message := range c.messages[:c.turns[turn].place] {
			r.Messages = append(r.Messages, Message{JSON: message})
		}
		r.Messages[0].JSON = marked(r.Messages[0].JSON, "content", mark)
		for i, answer := range answers {
			if !c.turns[i].callsTools {
				r.Messages[c.turns[i].place] = Message{Role: roleAssistant, Text: answer}
			}
		}
		if len(answers) == 0 && round != own {
			r.Shared = c.turns[turn].shared
		}
		return r
	}
	return d
}

// toolFields marks the first tool too, since some chat templates put the tools before any message.
func (c *chat) toolFields(mark string) (fields []Field) {
	if len(c.tools) == 0 {
		return nil
	}
	tools := slices.Clone(c.tools)
	if function := gjson.GetBytes(tools[0], "function"); function.IsObject() {
		tools[0] = replaced(tools[0], "function", marked([]byte(function.Raw), "description", mark))
	}
	list, _ := json.Marshal(tools) // they were read as JSON
	if fields = []Field{{"tools", list}}; c.toolChoice != nil {
		fields = append(fields, Field{"tool_choice", c.toolChoice})
	}
	return fields
}

// marked puts a marker before an object's text, or before its list of parts.
func marked(object json.RawMessage, key, mark string) json.RawMessage {
	old := gjson.GetBytes(object, key)
	if !old.IsArray() {
		return replaced(object, key, mark+old.Str)
	}
	parts := []any{map[string]string{"type": "text", "text": mark}}
	for _, part := range old.Array() {
		parts = append(parts, json.RawMessage(part.Raw))
	}
	return replaced(object, key, parts)
}

// replaced takes an object that was read as JSON, and so cannot fail.
func replaced(object json.RawMessage, key string, value any) json.RawMessage {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(object, &fields)
	fields[key], _ = json.Marshal(value)
	object, _ = json.Marshal(fields)
	return object
}
