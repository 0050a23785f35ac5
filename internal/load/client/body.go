package client

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/infersweep/infersweep/internal/load/workload"
)

var errChatNeedsText = errors.New("the chat API takes text, and this workload has only token ids")

// Form is how the requests of one part of a workload are sent.
type Form struct {
	Chat  bool
	Extra map[string]any // more fields for each request's body
	// SessionHeader, if set, names the header that tells conversations apart.
	SessionHeader string
}

// template is what the bodies of one form share.
type template struct {
	opening []byte // a JSON object without its closing brace
	Form
	maxTokens int // set by an extra field, or else 0
	err       error
}

// bodyOpening holds only fields that every engine accepts, because trtllm-serve
// rejects unknown ones. Running usage is off: it costs the server time on every
// chunk. An extra field replaces ours, and a null one removes it.
func bodyOpening(model string, form Form) template {
	fields := map[string]any{
		"model": model, "stream": true, "temperature": 0, "ignore_eos": true,
		"stream_options": map[string]bool{"include_usage": true, "continuous_usage_stats": false},
	}
	maps.Copy(fields, form.Extra)
	maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil })
	shared, err := json.Marshal(fields)
	if err != nil {
		return template{err: fmt.Errorf("the extra request fields are not JSON: %w", err)}
	}
	return template{
		opening: shared[:len(shared)-1], Form: form,
		maxTokens: int(max(gjson.GetBytes(shared, "max_tokens").Int(), gjson.GetBytes(shared, "max_completion_tokens").Int())),
	}
}

func (t template) leaves(field string) bool {
	_, taken := t.Extra[field]
	return !taken
}

func encodeBody(t template, r workload.Request) *body {
	if t.err != nil {
		return &body{err: t.err}
	}
	size := len(t.opening) + 6*len(r.Prompt) + len(r.Text) + 96
	for _, m := range r.Messages {
		size += len(m.Text) + len(m.JSON) + 40
	}
	b := append(make([]byte, 0, size), t.opening...)
	if t.leaves("max_tokens") {
		b = strconv.AppendInt(appendKey(b, "max_tokens"), int64(r.MaxTokens), 10)
	}
	for _, field := range r.Fields {
		if t.leaves(field.Name) {
			b = append(appendKey(b, field.Name), field.JSON...)
		}
	}
	switch {
	case t.Chat && !t.leaves("messages"), !t.Chat && !t.leaves("prompt"):
	case t.Chat && r.Messages != nil:
		b = appendMessages(appendKey(b, "messages"), r.Messages...)
	case t.Chat && r.Text == "":
		return &body{err: errChatNeedsText}
	case t.Chat:
		b = appendMessages(appendKey(b, "messages"), workload.Message{Role: "user", Text: r.Text})
	case r.Text != "":
		b = appendText(appendKey(b, "prompt"), r.Text)
	default:
		b = appendIDs(appendKey(b, "prompt"), r.Prompt)
	}
	return &body{unread: append(b, '}'), maxTokens: t.maxTokens}
}

func appendMessages(b []byte, messages ...workload.Message) []byte {
	b = append(b, '[')
	for i, m := range messages {
		if i > 0 {
			b = append(b, ',')
		}
		if m.JSON != nil {
			b = append(b, m.JSON...)
		} else {
			b = appendText(append(b, `{"role":`...), m.Role)
			b = append(appendText(append(b, `,"content":`...), m.Text), '}')
		}
	}
	return append(b, ']')
}

func appendKey(object []byte, key string) []byte {
	if len(object) > len("{") {
		object = append(object, ',')
	}
	return append(strconv.AppendQuote(object, key), ':')
}

func appendText(b []byte, text string) []byte {
	quoted := bytes.NewBuffer(b)
	_ = json.NewEncoder(quoted).Encode(text) // a string always encodes, and this makes no copy of it as Marshal would
	return bytes.TrimSuffix(quoted.Bytes(), []byte("\n"))
}

func appendIDs(b []byte, ids []int32) []byte {
	b = append(b, '[')
	for i, id := range ids {
		if i > 0 {
			b = append(b, ',')
		}
		b = strconv.AppendInt(b, int64(id), 10)
	}
	return append(b, ']')
}

// body lets go of its bytes once they are sent, so an open stream does not hold its prompt.
type body struct {
	unread    []byte
	maxTokens int   // if not the workload's
	err       error // why there is nothing to send
}

func (b *body) Read(p []byte) (int, error) {
	n := copy(p, b.unread)
	if b.unread = b.unread[n:]; len(b.unread) == 0 {
		b.unread = nil
		return n, io.EOF
	}
	return n, nil
}
