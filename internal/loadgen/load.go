// Package loadgen sends streaming requests to an OpenAI-compatible server and
// times them.
package loadgen

// Load says how many requests are sent, and when. Its JSON is hashed into point
// IDs, so every field is omitted at its zero value and no field is ever renamed.
type Load struct {
	Concurrency int `json:"concurrency,omitempty"`
	Requests    int `json:"requests,omitempty"`
	Warmup      int `json:"warmup,omitempty"`
}
