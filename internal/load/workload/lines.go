package workload

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"unicode/utf8"
)

// MaxLength bounds a prompt or an output, in tokens.
const MaxLength = 1 << 24

// maxEntry bounds a line or a conversation, in bytes.
const maxEntry = 64 << 20

// eachLine visits the lines that are not blank, and adds their place to an error.
func (s Spec) eachLine(r io.Reader, visit func(number int, text []byte) error) error {
	lines, number := bufio.NewScanner(r), 1
	lines.Buffer(nil, maxEntry)
	for ; lines.Scan(); number++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		if err := visit(number, lines.Bytes()); err != nil {
			return fmt.Errorf("%s:%d: %w", s.Path, number, err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("%s:%d: the line is longer than %d MiB", s.Path, number, maxEntry>>20)
	}
	return lines.Err()
}

// tokenCount may be written as 10.0, as pandas writes a column that has gaps.
type tokenCount int

func (c *tokenCount) UnmarshalJSON(text []byte) error {
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	if len(bytes.Trim(fraction, "0")) > 0 {
		whole = text
	}
	return json.Unmarshal(whole, (*int)(c))
}

// record is a line of a jsonl or a trtllm dataset.
type record struct {
	Prompt       string      `json:"prompt"`
	InputIDs     []int32     `json:"input_ids"`
	Logits       []int32     `json:"logits"`
	OutputTokens *tokenCount `json:"output_tokens"`
}

func (s Spec) readPrompts(r io.Reader, visit func(sample)) error {
	return s.eachLine(r, func(number int, text []byte) error {
		var line record
		if err := decodeObject(text, &line); err != nil {
			return err
		}
		sample, err := line.prompted(s)
		if err != nil {
			return err
		}
		if sample.osl, err = s.outputOf("output_tokens", line.OutputTokens); err == nil {
			sample.line, sample.at = number, untimed
			visit(sample)
		}
		return err
	})
}

// outputOf returns a line's output length, or 0 if the workload's overrides it.
func (s Spec) outputOf(key string, given *tokenCount) (int, error) {
	switch {
	case s.OSL > 0:
		return 0, nil
	case given == nil:
		return 0, fmt.Errorf("give the line %q, or the workload osl", key)
	}
	return int(*given), checkLength(key, *given)
}

func (r record) prompted(s Spec) (sample, error) {
	ids := r.InputIDs
	if ids == nil {
		ids = r.Logits
	}
	switch {
	case s.Dataset == TRTLLM && len(ids) > 0 && s.API != Chat:
		if slices.Min(ids) < 0 {
			return sample{}, errors.New("a token id is negative")
		}
		return sample{ids: ids, isl: len(ids), highestID: slices.Max(ids)}, nil
	case r.Prompt != "":
		return sample{text: r.Prompt}, nil
	case s.API == Chat && len(ids) > 0:
		return sample{}, errors.New(`the chat API cannot take token ids; the line needs a "prompt"`)
	case s.Dataset == TRTLLM:
		return sample{}, errors.New(`the line needs "input_ids" or a "prompt"`)
	}
	return sample{}, errors.New(`the line needs a "prompt" that is not empty`)
}

func checkLength[N int | tokenCount](key string, tokens N) error {
	if tokens < 1 || tokens > MaxLength {
		return fmt.Errorf("%q must be from 1 to %d, not %d", key, MaxLength, tokens)
	}
	return nil
}

// decodeObject words JSON's errors without Go's type names.
func decodeObject(text []byte, into any) error {
	if !utf8.Valid(text) {
		return errors.New("the text is not UTF-8; save the file as UTF-8")
	}
	err := json.Unmarshal(text, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kinds := map[reflect.Kind]string{
			reflect.String: "text", reflect.Slice: "a list", reflect.Array: "a list",
			reflect.Struct: "an object", reflect.Float64: "a number",
		}
		return fmt.Errorf("%s needs %s, not the %s", cmp.Or(wrong.Field, "each request"), cmp.Or(kinds[wrong.Type.Kind()], "a whole number"), wrong.Value)
	}
	if err != nil {
		return fmt.Errorf("not a valid JSON object: %w", err)
	}
	return nil
}
