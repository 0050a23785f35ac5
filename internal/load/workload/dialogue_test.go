package workload

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	chatLog = `{"messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": [{"type": "text", "text": "Weather in Tromsø?"}]}, ` +
		`{"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "look", "arguments": "{}"}}]}, {"role": "tool", "tool_call_id": "1", "content": "snow"}, ` +
		`{"role": "assistant", "content": "It is snowing."}, {"role": "user", "content": "Thanks"}], "max_tokens": 7, ` +
		`"tools": [{"type": "function", "function": {"name": "look", "description": "Looks outside", "parameters": {"z": 1, "a": 2}}}]}
{"turns": ["One?", "Two?"]}
`
	wekaExample = `{"block_size": 10, "requests": [
  {"t": 0, "in": 25, "out": 4, "hash_ids": [1, 2], "api_time": 2},
  {"t": 3, "type": "subagent", "duration_ms": 9000, "requests": [
    {"t": 0, "in": 10, "out": 0, "hash_ids": [7], "api_time": 1}, {"t": 5, "in": 20, "out": 2, "hash_ids": [7, 8]}]},
  {"t": 10, "in": 40, "out": 6, "hash_ids": [1, 2, 3, 4], "api_time": 1, "think_time": 8},
  {"t": 600, "in": 50, "out": 8, "hash_ids": [1, 2, 3, 5, 6], "think_time": null}]}
`
	shortTalk    = `{"conversations": [{"from": "human", "value": "a"}, {"from": "gpt", "value": "b"}]}`
	azureExample = "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 18:15:46.6805900,374,44\n2023-11-16 18:15:50.9951690+00:00,396,0\n"
)

// requestsOf returns a request, or those of its conversation and then its subagents'. Live answers are numbered.
func requestsOf(r Request) (all []Request) {
	if r.Dialogue == nil {
		return []Request{r}
	}
	var answers []string
	for turn := range r.Dialogue.Turns {
		if all = append(all, r.Dialogue.Ask(turn, answers)); r.Dialogue.Live {
			answers = append(answers, fmt.Sprint(" answer ", turn))
		}
	}
	for _, fork := range r.Dialogue.Forks {
		all = append(all, requestsOf(Request{Dialogue: fork.Dialogue})...)
	}
	return all
}

func lengthsOf(requests []Request) (lengths [][2]int) {
	for _, r := range requests {
		lengths = append(lengths, [2]int{len(r.Prompt), r.MaxTokens})
	}
	return lengths
}

func commonPrefix(a, b []int32) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func TestSyntheticConversationsGrowAndShareOnlyWhatIsPlanned(t *testing.T) {
	s := Spec{Turns: 2, MaxTurns: 5, Context: 40, SharedPrefix: 30, ISL: 3, MaxISL: 9, OSL: 2, MaxOSL: 4, MaxThinkTime: time.Second, History: Recorded}
	w, reach := open(t, s, Server{}), s.SyntheticReach()
	here, elsewhere := w.Source("a", Measured), w.Source("b", Measured)
	for index := range 100 {
		turns, others := requestsOf(here(index)), requestsOf(elsewhere(index))
		require.Equal(t, lengthsOf(others), lengthsOf(turns))
		require.Equal(t, elsewhere(index).Dialogue.Turns, here(index).Dialogue.Turns)
		require.NotEqual(t, elsewhere(index).Dialogue.Session, here(index).Dialogue.Session)
		require.Less(t, commonPrefix(turns[0].Prompt, others[0].Prompt), 2)
		require.Equal(t, 30, commonPrefix(turns[0].Prompt, requestsOf(here(index + 1))[0].Prompt))
		for i, turn := range turns[1:] {
			require.Equal(t, len(turns[i].Prompt), commonPrefix(turn.Prompt, turns[i].Prompt))
			require.InDelta(t, 6, len(turn.Prompt)-len(turns[i].Prompt)-turns[i].MaxTokens, 3)
			require.LessOrEqual(t, len(turn.Prompt)+turn.MaxTokens, reach.Total)
		}
	}
	assert.LessOrEqual(t, reach.Total, 40+5*(9+4))
	assert.Len(t, requestsOf(w.Source("a", Warmup)(0)), 1)
}

func shown(r Request) (messages []string) {
	for _, m := range r.Messages {
		messages = append(messages, cmp.Or(string(m.JSON), m.Role+":"+m.Text))
	}
	return messages
}

func TestChatLogsKeepTheirToolsAndToolCalls(t *testing.T) {
	s := surveyed(t, Spec{Dataset: ChatLog, Sessions: true, API: Chat}, chatLog)
	source := open(t, s, byWords).Source("a", Measured)
	turns := requestsOf(source(0))
	require.Equal(t, [][2]int{{0, 1}, {0, 3}, {0, 7}}, lengthsOf(turns))
	last := shown(turns[2])
	assert.Regexp(t, `^\{"content":"\w+ \w+ \w+\\nBe brief.","role":"system"\}$`, last[0])
	assert.Contains(t, last[1], "Tromsø")
	assert.Contains(t, last[2], `"tool_calls"`)
	assert.Equal(t, []string{"assistant: answer 1", `{"role": "user", "content": "Thanks"}`}, last[4:])
	assert.Regexp(t, `"description":"\w+ \w+ \w+\\nLooks outside".*"parameters":\{"z":1,"a":2\}`, string(turns[0].Fields[0].JSON))

	questions := requestsOf(source(1))
	assert.Equal(t, []string{"assistant: answer 0", `{"content":"Two?","role":"user"}`}, shown(questions[1])[1:])
	assert.Equal(t, usualAnswer, questions[1].MaxTokens)

	first, _, _ := strings.Cut(chatLog, "\n")
	recorded := surveyed(t, Spec{Dataset: ChatLog, Sessions: true, API: Chat, History: Recorded}, first+"\n"+strings.Replace(first, "Tromsø", "Lima", 1))
	source = open(t, recorded, byWords).Source("a", Measured)
	assert.Contains(t, shown(requestsOf(source(0))[2])[4], "It is snowing.")
	assert.Zero(t, requestsOf(source(0))[0].Shared)
	assert.InDelta(t, 0.85, requestsOf(source(1))[0].Shared, 0.1, "the tools and the system prompt")
}

func TestShareGPTGivesAllItsTurns(t *testing.T) {
	s := surveyed(t, Spec{Dataset: ShareGPT, Sessions: true, API: Chat, History: Recorded}, `[{"conversations": [{"from": "gpt", "value": "stray"},
		{"from": "human", "value": "a"}, {"from": "gpt", "value": "b b"}, {"from": "human", "value": "c"}, {"from": "gpt", "value": "d d d"}]}]`)
	turns := requestsOf(open(t, s, byWords).Source("a", Measured)(0))
	require.Equal(t, [][2]int{{0, 2}, {0, 3}}, lengthsOf(turns))
	assert.Equal(t, []string{`{"content":"b b","role":"assistant"}`, `{"content":"c","role":"user"}`}, shown(turns[1])[1:])
	assert.Equal(t, Reach{4, 7}, s.Reach)
}

func TestWekaTracesKeepTheirShape(t *testing.T) {
	s := surveyed(t, Spec{Dataset: Weka, LongestPause: time.Minute}, wekaExample+wekaExample)
	source := open(t, s, Server{}).Source("a", Measured)
	d, all := source(0).Dialogue, requestsOf(source(0))
	require.Equal(t, [][2]int{{25, 4}, {40, 6}, {50, 8}, {10, 1}, {20, 2}}, lengthsOf(all))
	assert.Equal(t, []Turn{{}, {Think: 8 * time.Second}, {Think: time.Minute}}, d.Turns)
	assert.Equal(t, []any{1, 2, time.Second}, []any{d.Forks[0].From, d.Forks[0].Until, d.Forks[0].Delay}, "the second turn did not wait for it")
	assert.Equal(t, 4*time.Second, d.Forks[0].Turns[1].Think)
	assert.Equal(t, []int{20, 30, 0}, []int{commonPrefix(all[0].Prompt, all[1].Prompt), commonPrefix(all[1].Prompt, all[2].Prompt), commonPrefix(all[0].Prompt, all[3].Prompt)})
	assert.Equal(t, []float64{0, 0.5, 0.6}, []float64{all[0].Shared, all[1].Shared, all[2].Shared})
	assert.Zero(t, commonPrefix(all[0].Prompt, requestsOf(source(1))[0].Prompt), "each trace has ids of its own")
	assert.Equal(t, Reach{50, 58}, s.Reach)

	s.Scale = 0.2
	all = requestsOf(open(t, s, Server{}).Source("a", Measured)(0))
	assert.Equal(t, [][2]int{{5, 1}, {8, 1}, {10, 2}, {2, 1}, {4, 1}}, lengthsOf(all))
	assert.Equal(t, []int{4, 6}, []int{commonPrefix(all[0].Prompt, all[1].Prompt), commonPrefix(all[1].Prompt, all[2].Prompt)})
}

func TestMooncakeSessions(t *testing.T) {
	s := dataset(t, Mooncake, `{"session_id": "a", "timestamp": 100, "input_length": 600, "output_length": 5, "hash_ids": [1, 2]}
{"session_id": 7, "timestamp": 300, "input_length": 30, "output_length": 4}
{"timestamp": 200, "input_length": 9, "output_length": 1, "hash_ids": [9]}
{"session_id": "a", "timestamp": 900, "input_length": 700, "output_length": 6, "hash_ids": [1, 3]}
{"session_id": 7, "delay": 2500, "input_length": 10, "output_length": 3}`)
	source := open(t, s, Server{}).Source("a", Measured)
	whole, added := requestsOf(source(0)), requestsOf(source(2))
	assert.Equal(t, [][2]int{{600, 5}, {700, 6}, {9, 1}, {30, 4}, {44, 3}}, lengthsOf(slices.Concat(whole, requestsOf(source(1)), added)))
	assert.Equal(t, []int{512, 30}, []int{commonPrefix(whole[0].Prompt, whole[1].Prompt), commonPrefix(added[0].Prompt, added[1].Prompt)})
	assert.Equal(t, []Turn{{At: 800 * time.Millisecond}, {Think: 2500 * time.Millisecond}}, []Turn{source(0).Dialogue.Turns[1], source(2).Dialogue.Turns[1]})
	assert.Equal(t, 200*time.Millisecond, source(2).At)
}

func TestAzureTraces(t *testing.T) {
	for _, text := range []string{azureExample, strings.ReplaceAll(azureExample, ",", ";") + ";;\n"} {
		source := open(t, dataset(t, Azure, text), Server{}).Source("a", Measured)
		assert.Equal(t, [][2]int{{374, 44}, {396, 1}}, lengthsOf([]Request{source(0), source(1)}))
		assert.Equal(t, 4314579*time.Microsecond, source(1).At)
		assert.Zero(t, commonPrefix(source(0).Prompt, source(1).Prompt))
	}
}

func TestMalformedConversationsNameTheirLine(t *testing.T) {
	for _, c := range []struct{ format, text, want string }{
		{ChatLog, chatLog + `{"messages": [{"content": "x"}]}`, `:3: message 1 needs a "role"`},
		{ChatLog, `{"messages": [{"role": "user", "content": 5}]}`, `:1: message 1 needs a "content"`},
		{ChatLog, `{"messages": [{"role": "system", "content": "x"}]}`, `:1: the line needs "messages" with one from the user`},
		{ChatLog, `{"messages": [{"role": "user", "content": "x"}, {"role": "gpt", "content": "y"}]}`, `:1: message 2 needs a "role" that is one of`},
		{ChatLog, `{"messages": [{"role": "user", "content": "x"}], "functions": [{"name": "f"}]}`, `:1: servers ignore the old "functions"`},
		{ShareGPT, "[" + strings.Repeat(shortTalk+",\n", 1100) + `{"conversations": 5}]`, `:1101: `},
		{ChatLog, `{"prompt": "x"}`, `:1: the line needs "messages"`},
		{Weka, wekaExample + `{"requests": [{"type": "subagent", "requests": [{"in": -4}]}]}`, `:7: request 1, a subagent: request 1: "in" must be`},
		{Weka, `{"id": "x"}`, `:1: a Weka trace needs "requests"`},
		{Weka, wekaExample[:200], `:1: the conversation that starts here or just below is not valid JSON`},
		{Mooncake, `{"session_id": 1, "delay": -1, "input_length": 1, "output_length": 1}`, `:1: "delay" must be`},
		{Azure, azureExample + "11/16/2023 18:15,1,1", `:4: TIMESTAMP must look like`},
		{Azure, azureExample + "2023-11-16 18:15:51,\"1,024\",1", `:4: ContextTokens must be a whole number`},
		{Mooncake, `{"session_id": 1, "input_length": 1.5, "output_length": 1}`, `:1: input_length needs a whole number, not the number 1.5`},
		{Azure, "time,in,out\n", `:1: the header has no column TIMESTAMP`},
	} {
		path := write(t, "data", c.text)
		_, err := Spec{Dataset: c.format, Path: path, Sessions: c.format == ChatLog || c.format == ShareGPT}.Survey()
		assert.ErrorContains(t, err, path+c.want)
	}
}

func TestAMixKeepsItsWeightsInAnyStretch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20 {
		var s Spec
		total := 0.0
		for part := range 2 + random.IntN(3) {
			s.Mix = append(s.Mix, Part{Name: fmt.Sprint(part), Weight: 0.1 + random.Float64(), Spec: Spec{ISL: 8, OSL: 1 + part}})
			total += s.Mix[part].Weight
		}
		source, counts, prompts := open(t, s, Server{}).Source("a", Measured), make([]float64, len(s.Mix)), map[string]bool{}
		for index := mixCycle - 100; index < mixCycle+100; index++ {
			r := source(index)
			require.Equal(t, 1+r.Part, r.MaxTokens)
			counts[r.Part]++
			prompts[fmt.Sprint(r.Prompt)] = true
		}
		assert.Len(t, prompts, 200)
		for part, count := range counts {
			assert.InDelta(t, 200*s.Mix[part].Weight/total, count, 2.5)
		}
	}
}

func TestAMixDoesNotFallInStepWithARouter(t *testing.T) {
	s := Spec{Mix: []Part{{Name: "short", Weight: 3, Spec: Spec{ISL: 8, OSL: 1}}, {Name: "long", Weight: 1, Spec: Spec{ISL: 8, OSL: 2}}}}
	source, long := open(t, s, Server{}).Source("a", Measured), make([]int, 4)
	for index := range 800 {
		long[index%4] += source(index).Part
	}
	assert.InDeltaSlice(t, []int{50, 50, 50, 50}, long, 20)
}

func TestEachTurnWithoutAnAnswerHasTheLinesMaxTokens(t *testing.T) {
	s := surveyed(t, Spec{Dataset: ChatLog, Sessions: true, API: Chat}, `{"turns": ["One?", "Two?"], "max_tokens": 5}`)
	assert.Equal(t, [][2]int{{0, 5}, {0, 5}}, lengthsOf(requestsOf(open(t, s, byWords).Source("a", Measured)(0))))
}

func TestAChatReachesAsFarAsItsToolsAndLongestAnswers(t *testing.T) {
	s := surveyed(t, Spec{Dataset: ChatLog, Sessions: true, API: Chat, OSL: 10, MaxOSL: 100}, `{"turns": ["One?", "Two?"], "tools": [{"about":"a b c"}]}`)
	assert.Equal(t, Reach{105, 205}, s.Reach)

	long := strings.Replace(shortTalk, `"a"`, `"a a a a"`, 1)
	s = surveyed(t, Spec{Dataset: ShareGPT, Sessions: true, API: Chat}, "["+strings.Repeat(shortTalk+",", 1100)+strings.Repeat(long+",", 50)+long+"]")
	assert.Equal(t, Reach{4, 5}, s.Reach, "the end of the file is drawn from too")
}

func TestPromptsWithOtherImagesShareNothing(t *testing.T) {
	const line = `{"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:%s"}}, {"type": "text", "text": "What is this?"}]}]}` + "\n"
	source := open(t, surveyed(t, Spec{Dataset: ChatLog, Sessions: true, API: Chat}, fmt.Sprintf(line+line+line, "a", "b", "a")), byWords).Source("a", Measured)
	assert.Equal(t, []float64{0, 1}, []float64{requestsOf(source(1))[0].Shared, requestsOf(source(2))[0].Shared})
}

func TestShareGPTKeepsOtherSpeakersAndTools(t *testing.T) {
	s := surveyed(t, Spec{Dataset: ShareGPT, Sessions: true, API: Chat, History: Recorded}, `[{"system": "Be brief.", "tools": "look", "conversations": [
		{"from": "Llama", "value": "Hello"}, {"from": "User", "value": "a"}, {"from": "function_call", "value": "b b"}, {"from": "observation", "value": "c"}, {"from": "Llama", "value": "d d d"}]}]`)
	turns := requestsOf(open(t, s, byWords).Source("a", Measured)(0))
	require.Equal(t, [][2]int{{0, 2}, {0, 3}}, lengthsOf(turns))
	assert.Contains(t, shown(turns[0])[0], `Be brief.\nlook","role":"system"`)
}

func TestLongSessionNumbersStayApart(t *testing.T) {
	const line = `{"session_id": 123456789012345678%d, "input_length": 10.0, "output_length": 1.00}` + "\n"
	assert.Equal(t, []int{2}, open(t, dataset(t, Mooncake, fmt.Sprintf(line+line+line, 1, 2, 1)), Server{}).Lens())
}

func TestTheEarliestRequestsOfATraceComeFirstInAnyOrder(t *testing.T) {
	text, start := "TIMESTAMP,ContextTokens,GeneratedTokens\n", time.Date(2023, 11, 16, 0, 0, 0, 0, time.UTC)
	for i := 5000; i > 0; i-- {
		text += fmt.Sprintf("%s,%d,1\n", start.Add(time.Duration(i)*time.Second).Format(time.DateTime), i)
	}
	s := dataset(t, Azure, text)
	s.Samples = 3
	source := open(t, s, Server{}).Source("a", Measured)
	assert.Equal(t, [][2]int{{1, 1}, {2, 1}, {1000, 1}}, lengthsOf([]Request{source(0), source(1), source(999)}))
}
