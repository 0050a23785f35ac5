package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/infersweep/infersweep/internal/base/textfile"
)

// How many samples are loaded at least, and when the point's need is unknown.
const (
	fewestSamples  = 1 << 10
	defaultSamples = 1 << 14
)

// MostTraced bounds the requests that a point takes from an Azure trace, which may have tens of millions.
const MostTraced = 1 << 20

// sample is a dataset's entry: a conversation, or a request whose prompt is one of text, ids and blocks.
type sample struct {
	line      int
	chat      *chat
	session   *session
	text      string
	ids       []int32
	highestID int32
	blocks    blockIDs
	// ownIDs is set if the ids of its blocks mean nothing to other entries.
	ownIDs bool
	// adds is set for a turn that has only its new input, which follows the turn before and its answer.
	adds bool
	// isl is 0 for text that has not been counted. An earlier request began with seen of it.
	isl, osl, seen int
	at, think      time.Duration
}

// read visits the dataset's entries. Of a ShareGPT file it visits only some.
func (s Spec) read(r io.Reader, visit func(sample)) error {
	readers := map[string]func(io.Reader, func(sample)) error{
		ShareGPT: s.checkShareGPT, TRTLLM: s.readPrompts, JSONL: s.readPrompts, ChatLog: s.readChats,
		Mooncake: s.readMooncake, Weka: s.readWeka, Azure: s.readAzure,
	}
	empty := true
	err := readers[s.Dataset](r, func(entry sample) {
		empty = false
		visit(entry)
	})
	if err == nil && empty {
		return fmt.Errorf("%s holds no request", s.Path)
	}
	return err
}

// Survey is what one quick pass over a dataset tells.
type Survey struct {
	Digest string
	// MaxISL and MaxOSL bound the lengths. They are 0 if only a tokenizer can tell.
	MaxISL, MaxOSL int
	// Len is the number of entries in a trace, and 0 unless each has a time.
	Len int
	// Sessions is set if there are conversations, which grow as far as Reach.
	Sessions bool
	Reach    Reach
}

// Survey checks the dataset at Path.
func (s Spec) Survey() (survey Survey, err error) {
	uncounted, timed := false, true
	longest := func(request *sample) {
		survey.MaxISL = max(survey.MaxISL, s.scaled(request.isl))
		survey.MaxOSL = max(survey.MaxOSL, s.scaled(request.osl))
	}
	survey.Digest, err = scan(context.Background(), s.Path, func(r io.Reader) error {
		return s.read(r, func(entry sample) {
			survey.Len, timed = survey.Len+1, timed && entry.at != untimed
			switch {
			case entry.chat != nil:
				s.chatReach(entry.chat, &survey.Reach)
			case entry.session != nil:
				s.tracedReach(entry.session, &survey.Reach)
				entry.session.eachTurn(longest)
				survey.MaxISL = max(survey.MaxISL, survey.Reach.Prompt)
			default:
				longest(&entry)
			}
			uncounted = uncounted || entry.isl == 0 && entry.session == nil
		})
	})
	if survey.Sessions = survey.Reach.Total > 0; uncounted {
		survey.MaxISL = 0
	}
	if s.Dataset == ShareGPT && !survey.Sessions {
		survey.MaxISL, survey.MaxOSL = longestPrompt+markerRoom, longestTotal-shortest
	}
	if !timed {
		survey.Len = 0
	}
	return survey, err
}

// FileDigest identifies a text file by its content, whatever its encoding, line endings and blank lines.
func FileDigest(path string) (string, error) {
	return scan(context.Background(), path, func(io.Reader) error { return nil })
}

// scan lets read see a file, and returns the digest of all of it.
func scan(ctx context.Context, path string, read func(io.Reader) error) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a file", path)
	}
	file, err := textfile.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	sum := textfile.NewDigest()
	if err = read(io.TeeReader(file, sum)); err == nil {
		_, err = io.Copy(sum, file)
	}
	return sum.Hex(), cmp.Or(ctx.Err(), err)
}

// scanUnchanged is scan, for a dataset that must be as it was planned.
func (s Spec) scanUnchanged(ctx context.Context, read func(io.Reader) error) error {
	digest, err := scan(ctx, s.Path, read)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil: // an edit may be why it cannot be read
		return cmp.Or(checkUnchanged(s.Path, s.Digest), err)
	case digest != s.Digest:
		return fmt.Errorf("%s %w", s.Path, ErrChanged)
	}
	return nil
}

// ErrChanged means that a dataset or a tokenizer is no longer the file that the run was planned with.
var ErrChanged = errors.New("has changed since the run was planned; run the spec again")

func checkUnchanged(path, planned string) error {
	switch digest, err := FileDigest(path); {
	case err != nil:
		return fmt.Errorf("%s cannot be read (%w), so it %w", path, err, ErrChanged)
	case digest != planned:
		return fmt.Errorf("%s %w", path, ErrChanged)
	}
	return nil
}

type datasetKey struct {
	identity, model string
	wanted          int
}

var datasets = otter.Must(&otter.Options[datasetKey, []sample]{MaximumSize: mostCached})

func (s Spec) load(ctx context.Context, tokens *counter) (samples []sample, err error) {
	// Rounding up lets a server's points share one load.
	wanted := fewestSamples
	for wanted < cmp.Or(s.Samples, defaultSamples) {
		wanted *= 2
	}
	if s.Dataset == Mooncake { // whose lines may be in any order
		wanted = math.MaxInt
	} else if s.Dataset == Azure && (s.Samples == 0 || wanted > MostTraced) {
		wanted = MostTraced
	}
	identity, _ := json.Marshal(s.Identity()) // the spec reader admits only what JSON can hold
	key := datasetKey{string(identity), tokens.server.Model, wanted}
	read := s.loadInOrder
	if s.Dataset == ShareGPT {
		read = s.loadShareGPT
	}
	// Trials side by side wait for one load, but do not share its failure, which may be a cancellation.
	samples, _ = datasets.ComputeIfAbsent(key, func() ([]sample, bool) {
		samples, err = read(ctx, tokens, wanted)
		return samples, err != nil
	})
	return samples, err
}

// loadInOrder keeps the file's order, or that of a trace's times.
func (s Spec) loadInOrder(ctx context.Context, tokens *counter, wanted int) ([]sample, error) {
	var samples []sample
	latest := time.Duration(math.MaxInt64)
	keepEarliest := func() {
		slices.SortStableFunc(samples, func(a, b sample) int { return cmp.Compare(a.at, b.at) })
		if len(samples) >= wanted {
			samples, latest = samples[:wanted], samples[wanted-1].at
		}
	}
	err := s.scanUnchanged(ctx, func(r io.Reader) error {
		return s.read(r, func(sample sample) {
			if sample.at >= latest {
				return
			}
			if samples = append(samples, sample); len(samples) == wanted || len(samples)/2 == wanted {
				keepEarliest()
			}
		})
	})
	if err != nil {
		return nil, err
	}
	keepEarliest()
	start, able := samples[0].at, true
	for i := range samples {
		sample := &samples[i]
		if sample.chat != nil {
			if err := s.countOutputs(ctx, sample.chat, tokens); err != nil {
				return nil, err
			}
		}
		if sample.at -= start; sample.text != "" && able {
			if sample.isl, err = tokens.countIfAble(ctx, sample.text); err != nil {
				return nil, err
			}
			able = sample.isl > 0
		}
	}
	markSeen(samples)
	markShared(samples)
	return samples, nil
}
