package workflows

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"log/slog"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
)

// A failure here means that upgrading a cluster would block the runs in flight.
// Guard the change with workflow.GetVersion; recording again only hides it.
func TestRecordedHistoriesReplay(t *testing.T) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			var shown []string
			for _, recorded := range readHistories(t, s.file()) {
				replayer := worker.NewWorkflowReplayer()
				Register(replayer)
				quiet := log.NewStructuredLogger(slog.New(slog.DiscardHandler))
				assert.NoError(t, replayer.ReplayWorkflowHistory(quiet, recorded), workflowOf(recorded))
				shown = append(shown, marks(recorded)...)
			}
			assert.Subset(t, shown, s.shows)
		})
	}
}

func readHistories(t *testing.T, path string) (histories []*history.History) {
	packed, err := os.ReadFile(path)
	require.NoError(t, err)
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	var texts []json.RawMessage
	require.NoError(t, json.NewDecoder(zip).Decode(&texts))
	for _, text := range texts {
		recorded, err := client.HistoryFromJSON(bytes.NewReader(text), client.HistoryJSONOptions{})
		require.NoError(t, err)
		histories = append(histories, recorded)
	}
	return histories
}

func workflowOf(h *history.History) string {
	return h.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes().GetWorkflowType().GetName()
}

// marks returns "WORKFLOW WHAT" for each event, where WHAT is an activity, a signal or else the event's type.
func marks(h *history.History) (found []string) {
	for _, event := range h.GetEvents() {
		what := event.GetEventType().String()
		if activity := event.GetActivityTaskScheduledEventAttributes(); activity != nil {
			what = activity.GetActivityType().GetName()
		} else if signal := event.GetWorkflowExecutionSignaledEventAttributes(); signal != nil {
			what = signal.GetSignalName()
		}
		found = append(found, workflowOf(h)+" "+what)
	}
	return found
}
