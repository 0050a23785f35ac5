package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/csv"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/testenv/product"
)

// testdata/store-v1 was written by format version 1, and must never be written again:
// it holds a simulated sweep with a failed launch, a tune and an import.
const (
	v1Sweep = "20261225-060419-zomhiw"
	v1Tune  = "20261225-060432-rzd3ly"
)

func storeV1(t *testing.T) *product.Folder {
	f := folder(t)
	require.NoError(t, os.CopyFS(f.Dir, os.DirFS("testdata/store-v1")))
	return f
}

// exportedPoints returns the status and output_tps of each point, and the warnings.
func exportedPoints(t *testing.T, f *product.Folder) (map[string]string, string) {
	out := f.Run("export", "-o", "-", "--format", "csv")
	lines, err := csv.NewReader(strings.NewReader(out.Stdout)).ReadAll()
	require.NoError(t, err)
	column, points := map[string]int{}, map[string]string{}
	for i, name := range lines[0] {
		column[name] = i
	}
	for _, cells := range lines[1:] {
		points[cells[column["point_id"]]] = cells[column["status"]] + " " + cells[column["output_tps"]]
	}
	return points, out.Stderr
}

// unpackedReport returns the data that a page holds as gzip in base64.
func unpackedReport(t *testing.T, page []byte) string {
	packed := regexp.MustCompile(`H4sI[A-Za-z0-9+/=]+`).Find(page)
	zip, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(packed)))
	require.NoError(t, err)
	data, err := io.ReadAll(zip)
	require.NoError(t, err)
	return string(data)
}

func TestAVersion1StoreIsReadWhole(t *testing.T) {
	f := storeV1(t)
	type run struct {
		Kind, State  string
		Done, Failed int
	}
	var runs []run
	f.JSON(&runs, "ls")
	assert.Equal(t, []run{{"sweep", "done", 4, 2}, {"tune", "done", 4, 0}, {"import", "done", 1, 0}}, runs)

	points, warnings := exportedPoints(t, f)
	assert.NotContains(t, warnings, ".parquet")
	assert.Equal(t, map[string]string{
		"dbf218b48a04dc06": "launch_failed ", "38572fdf54442bf8": "launch_failed ",
		"299eeb940031af06": "ok 371.3256184169988", "dc30d8cf159b7ac0": "ok 1183.9117784460054",
		"4d2046f9f6e5d76b": "ok 2081.7783018654654", "c9ea2398e3a4d72d": "ok 1060.8895923912996",
		"787a34c91e212eb7": "ok 1922.2039606171643", "e5524a17e4ee68e7": "ok 2325.783549209655",
		"fc495cfb641ff758": "ok 160.0",
	}, points)

	assert.Contains(t, f.Run("show", "sweep").Stdout, "no_such_key")
	assert.Contains(t, f.Run("show", "tune").Stdout, "1922")
	assert.Contains(t, f.Run("logs", v1Sweep, "v1-r0-7abaaa-1").Stdout, "no_such_key")
	var front []results.Row
	f.JSON(&front, "pareto", "sweep")
	require.Len(t, front, 2)
	assert.Equal(t, 1183.9117784460054, front[0].Value(results.OutputTPSPerGPU))

	for experiment, figure := range map[string]string{"sweep": "1183.9", "tune": "1922.2"} {
		f.Run("report", experiment, "-o", experiment+".html")
		page, err := os.ReadFile(f.Path(experiment + ".html"))
		require.NoError(t, err)
		assert.True(t, strings.Contains(unpackedReport(t, page), figure), "the report of %s lacks %s", experiment, figure)
	}
}

// A newer simulator measures the points again, but under the same IDs.
func TestAVersion1SpecKeepsItsPointIDs(t *testing.T) {
	f := storeV1(t)
	var got struct {
		Counts map[string]int
	}
	f.JSON(&got, "run", "sweep.yaml")
	assert.Equal(t, map[string]int{"ok": 2, "launch_failed": 2}, got.Counts)
	assert.Len(t, f.Count(results.PointID), 9, "no point is new")
}

func TestDamagedAndForeignFilesAreNamedAndTheRestLoads(t *testing.T) {
	f := storeV1(t)
	damaged := "run-" + v1Tune + ".000000.parquet"
	require.NoError(t, os.Truncate(f.Path("data", "results", damaged), 1000))
	f.Write("data/results/notes.txt", "mine")
	points, warnings := exportedPoints(t, f)
	assert.Len(t, points, 5)
	assert.Contains(t, warnings, damaged)
	assert.Contains(t, warnings, "notes.txt")

	f.Write("data/runs/"+v1Tune+"/run.json", `{"id": `)
	listed := f.Run("ls")
	assert.Contains(t, listed.Stderr, filepath.Join(v1Tune, "run.json"))
	assert.Contains(t, listed.Stdout, v1Sweep)
	assert.Contains(t, f.Run("show", "sweep").Stdout, "1184")
}

func TestANewerStoreIsRefusedAndLeftUntouched(t *testing.T) {
	f := storeV1(t)
	f.Write("data/store.json", `{"format_version": 99, "id": "X"}`)
	f.Write("runs.json", importedRuns)
	snapshot := func() map[string]string {
		files := map[string]string{}
		require.NoError(t, filepath.WalkDir(f.Path("data"), func(path string, entry fs.DirEntry, err error) error {
			var content []byte
			if err == nil && !entry.IsDir() {
				content, err = os.ReadFile(path)
			}
			files[path] = string(content)
			return err
		}))
		return files
	}
	before := snapshot()
	for _, command := range []string{
		"ls", "show sweep", "pareto sweep", "export -o out.csv", "report sweep -o out.html", "status",
		"run sweep.yaml", "tune tune.yaml", "import runs.json", "tag " + v1Sweep + " kept", "cancel " + v1Sweep,
	} {
		out := f.Try(strings.Fields(command)...)
		assert.NotZero(t, out.Code, command)
		assert.Contains(t, out.Stderr, "format version 99", command)
	}
	assert.True(t, assert.ObjectsAreEqual(before, snapshot()), "the store has changed")
}
