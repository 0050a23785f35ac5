package engine

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"
)

// API is a running server's control routes.
type API struct {
	URL string
	Key string
}

// Ready reports whether the server can take requests. One without a health
// route is ready once it answers for its models with anything but a server error.
func (a API) Ready(ctx context.Context) bool {
	status, _, err := a.get(ctx, "/health")
	if err != nil || status >= http.StatusInternalServerError {
		return false
	}
	if status != http.StatusOK {
		status, _, err = a.get(ctx, "/v1/models")
	}
	return err == nil && status < http.StatusInternalServerError
}

// Version returns the version that the server reports, or "".
func (a API) Version(ctx context.Context) string {
	for _, route := range []string{"/version", "/server_info", "/props"} {
		var reply struct {
			Version   string `json:"version"`
			BuildInfo string `json:"build_info"`
		}
		status, body, err := a.get(ctx, route)
		if err == nil && status == http.StatusOK && json.Unmarshal(body, &reply) == nil {
			if version := reply.Version + reply.BuildInfo; version != "" {
				return version
			}
		}
	}
	return ""
}

func (a API) get(ctx context.Context, route string) (status int, body []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	base := strings.TrimSuffix(strings.TrimRight(a.URL, "/"), "/v1")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base+route, nil)
	if err != nil {
		return 0, nil, err
	}
	request.Close = true
	if a.Key != "" {
		request.Header.Set("Authorization", "Bearer "+a.Key)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err = io.ReadAll(io.LimitReader(response.Body, 1<<20))
	return response.StatusCode, body, err
}
