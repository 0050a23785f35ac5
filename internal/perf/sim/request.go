package sim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
)

// The fields that the real server accepts. Those missing from request have no effect here.
var (
	sharedFields = strings.Fields(`model max_tokens min_tokens ignore_eos stream stream_options n best_of echo seed user
		temperature top_p top_k top_p_min min_p frequency_penalty presence_penalty repetition_penalty length_penalty
		logit_bias logprobs stop stop_token_ids include_stop_str_in_output use_beam_search early_stopping response_format
		add_special_tokens skip_special_tokens spaces_between_special_tokens truncate_prompt_tokens disaggregated_params`)
	completionFields = slices.Concat(sharedFields, strings.Fields(`prompt suffix detokenize`))
	chatFields       = slices.Concat(sharedFields, strings.Fields(`messages max_completion_tokens top_logprobs tools
		tool_choice reasoning_effort add_generation_prompt chat_template chat_template_kwargs cache_salt`))
)

type request struct {
	Model               string
	Prompt              json.RawMessage
	Messages            []struct{ Content json.RawMessage }
	Tools               []json.RawMessage
	MaxTokens           *int `json:"max_tokens"`
	MaxCompletionTokens *int `json:"max_completion_tokens"`
	MinTokens           int  `json:"min_tokens"`
	IgnoreEOS           bool `json:"ignore_eos"`
	N                   int
	Detokenize          bool
	Stream              bool
	StreamOptions       *streamOptions `json:"stream_options"`
	Phase               phase          `json:"disaggregated_params"`

	chat   bool
	prompt sequence
	seed   uint32 // from the prompt, so that one prompt always gets one answer
}

type streamOptions struct {
	IncludeUsage    bool `json:"include_usage"`
	ContinuousUsage bool `json:"continuous_usage_stats"`
}

func (o *streamOptions) UnmarshalJSON(data []byte) error {
	type plain streamOptions
	o.IncludeUsage = true
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode((*plain)(o))
}

func parseRequest(body []byte, chat, anyFields bool) (*request, error) {
	known, count := completionFields, (*request).countPrompt
	if chat {
		known, count = chatFields, (*request).countMessages
	}
	if err := rejectUnknownFields(body, known); err != nil && !anyFields {
		return nil, err
	}
	r := &request{N: 1, Detokenize: true, chat: chat}
	if err := json.Unmarshal(body, r); err != nil {
		return nil, err
	}
	switch {
	case r.Model == "":
		return nil, errors.New("model: Field required")
	case r.StreamOptions != nil && !r.Stream:
		return nil, errors.New("stream_options can only be set if stream is true")
	case r.N != 1:
		return nil, errors.New("n: the simulator generates one sequence per request")
	}
	return r, count(r)
}

func rejectUnknownFields(body []byte, known []string) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(body, &fields); err != nil {
		return err
	}
	for name := range fields {
		if !slices.Contains(known, name) {
			return fmt.Errorf("[{'type': 'extra_forbidden', 'loc': ('body', '%s'), 'msg': 'Extra inputs are not permitted'}]", name)
		}
	}
	return nil
}

func (r *request) countPrompt() error {
	if r.Prompt == nil {
		return errors.New("prompt: Field required")
	}
	r.seed = crc32.ChecksumIEEE(r.Prompt)
	var batch []json.RawMessage
	if r.addPrompt(r.Prompt) || json.Unmarshal(r.Prompt, &batch) == nil && len(batch) == 1 && r.addPrompt(batch[0]) {
		return nil
	}
	return errors.New("prompt: the simulator takes one string or one list of token ids")
}

func (r *request) addPrompt(prompt json.RawMessage) (ok bool) {
	var ids []uint32
	if json.Unmarshal(prompt, &ids) == nil {
		for _, id := range ids {
			r.prompt.add(uint64(id))
		}
		return true
	}
	var text string
	err := json.Unmarshal(prompt, &text)
	r.prompt.addText(text)
	return err == nil
}

// jsonPunctuation parts the definitions of tools into words.
var jsonPunctuation = strings.NewReplacer(`"`, " ", "{", " ", "}", " ", "[", " ", "]", " ", ":", " ", ",", " ")

func (r *request) countMessages() error {
	if len(r.Messages) == 0 {
		return errors.New("messages: Field required")
	}
	for _, tool := range r.Tools {
		r.prompt.addText(jsonPunctuation.Replace(string(tool)))
	}
	for _, message := range r.Messages {
		r.seed = crc32.Update(r.seed, crc32.IEEETable, message.Content)
		parts := make([]struct{ Text string }, 1)
		if message.Content != nil && json.Unmarshal(message.Content, &parts[0].Text) != nil && json.Unmarshal(message.Content, &parts) != nil {
			return errors.New("messages: content should be a string or a list of parts")
		}
		for _, part := range parts {
			r.prompt.addText(part.Text)
		}
	}
	return nil
}
