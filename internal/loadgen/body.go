package loadgen

import (
	"encoding/json"
	"io"
	"strconv"

	"github.com/infersweep/infersweep/internal/workload"
)

// bodyOpening returns the part of the JSON that all requests share. It holds only
// fields that every engine accepts, because trtllm-serve rejects unknown ones.
// Running usage is turned off: it costs the server time on every chunk.
func bodyOpening(model string) string {
	name, _ := json.Marshal(model) // a string always encodes
	return `{"model":` + string(name) + `,"stream":true,"temperature":0,"ignore_eos":true,` +
		`"stream_options":{"include_usage":true,"continuous_usage_stats":false},`
}

func encodeBody(opening string, r workload.Request) *body {
	b := make([]byte, 0, len(opening)+6*len(r.Prompt)+48)
	b = append(append(b, opening...), `"max_tokens":`...)
	b = append(strconv.AppendInt(b, int64(r.MaxTokens), 10), `,"prompt":[`...)
	for i, id := range r.Prompt {
		if i > 0 {
			b = append(b, ',')
		}
		b = strconv.AppendInt(b, int64(id), 10)
	}
	return &body{unread: append(b, "]}"...)}
}

// body lets go of its bytes once they are sent, so an open stream does not hold its prompt.
type body struct{ unread []byte }

func (b *body) Read(p []byte) (int, error) {
	n := copy(p, b.unread)
	if b.unread = b.unread[n:]; len(b.unread) == 0 {
		b.unread = nil
		return n, io.EOF
	}
	return n, nil
}

func (*body) Close() error { return nil }
