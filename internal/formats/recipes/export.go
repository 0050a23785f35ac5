package recipes

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/infersweep/infersweep/internal/base/atomicfile"
	"github.com/infersweep/infersweep/internal/engine"
	"github.com/infersweep/infersweep/internal/results"
	"github.com/infersweep/infersweep/internal/store"
)

// Export is a front in the database's form.
type Export struct {
	Entries []Entry
	// LeftOut says why each other cell has no entry.
	LeftOut []string
	files   map[string][]byte
}

// NewExport makes a recipe of each cell. Of cells that would share a file name the first stays, unless it is simulated.
func NewExport(st *store.Store, front []results.Row) (*Export, error) {
	x := &Export{files: map[string][]byte{}}
	flags := map[string]string{}
	for _, simulated := range []bool{false, true} {
		for _, row := range front {
			if (row.Text(results.Source) == results.SourceSimulated) != simulated {
				continue
			}
			if err := x.add(st, row, flags); err != nil {
				x.LeftOut = append(x.LeftOut, fmt.Sprintf("point %s: %v", row.Text(results.PointID), err))
			}
		}
	}
	if len(x.Entries) == 0 {
		return nil, fmt.Errorf("no cell of the front makes a recipe: %s", append(x.LeftOut, "the front is empty")[0])
	}
	Complete(x.Entries, false)
	db := database{Entries: x.Entries, Models: map[string]modelInfo{}, Source: "lookup.yaml"}
	for i, e := range x.Entries {
		x.Entries[i].Command += flags[e.ConfigPath]
		db.Models[e.Model] = modelInfo{e.ModelDisplayName, e.ModelURL}
	}
	lookup, yamlErr := yaml.Marshal(x.Entries)
	index, jsonErr := json.MarshalIndent(db, "", "  ")
	x.files["lookup.yaml"], x.files["config_db.json"] = append([]byte(ownHeader+".\n"), lookup...), append(index, '\n')
	return x, errors.Join(yamlErr, jsonErr)
}

func (x *Export) add(st *store.Store, row results.Row, flags map[string]string) error {
	p, err := PointOf(st, row)
	if err != nil {
		return err
	}
	if name := p.Server.EngineName(); name != databaseEngine {
		return fmt.Errorf("the database holds TensorRT-LLM configs, not %s's; use --format shell, docker or kubernetes", name)
	}
	if p.Server.Deployed() {
		return errors.New("the database holds single servers on one host; use --format shell, docker or kubernetes")
	}
	if row.Value(results.Conversational) == true || len(row.PartNames()) > 0 {
		return errors.New("the database files configs by the lengths of single prompts, not of conversations or mixes; use --format shell, docker or kubernetes")
	}
	e := Entry{Model: row.Text(results.Model), GPU: row.Text(results.GPU), Simulated: p.simulated()}
	for _, c := range []*results.Column{results.GPU, results.NumGPUs, results.ISL, results.OSL, results.Concurrency} {
		if value := row.Value(c); value == nil || value == int64(0) {
			return fmt.Errorf("a recipe is filed by %s, which the point lacks", c.Name)
		}
	}
	count := func(c *results.Column) int { n, _ := row.Number(c); return int(n) }
	e.NumGPUs, e.ISL, e.OSL, e.Concurrency = count(results.NumGPUs), count(results.ISL), count(results.OSL), count(results.Concurrency)
	if e.ConfigPath = e.usualPath(); x.files[e.ConfigPath] != nil {
		return fmt.Errorf("another cell of the front already has the name %s", filepath.Base(e.ConfigPath))
	}
	for name, value := range p.Server.Settings.Below("env.") { // a recipe is one file
		p.Server.Settings.Put("native.env_overrides."+name, value)
	}
	launch, err := p.Server.Engine().Launch(p.Server, site)
	if err != nil {
		return err
	}
	config, err := launch.ConfigYAML()
	if err != nil {
		return err
	}
	x.Entries, x.files[e.ConfigPath], flags[e.ConfigPath] = append(x.Entries, e), append([]byte(p.header()), config...), ownFlags(launch)
	return nil
}

// ownFlags returns the settings that exist on trtllm-serve's command line only.
func ownFlags(launch engine.Launch) (text string) {
	flags := slices.Clone(launch.Argv[slices.Index(launch.Argv, "--port")+2 : len(launch.Argv)-2])
	if i := slices.Index(flags, "--backend"); i >= 0 && i+1 < len(flags) && flags[i+1] == "pytorch" {
		flags = slices.Delete(flags, i, i+2)
	}
	for _, word := range flags {
		text += " " + quote(word)
	}
	return text
}

// Write writes the configs, lookup.yaml and config_db.json into a folder.
func (x *Export) Write(dir string) error {
	for _, name := range slices.Sorted(maps.Keys(x.files)) {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := atomicfile.Write(path, x.files[name]); err != nil {
			return err
		}
	}
	return nil
}

// Replaces returns a file in the folder that Write would replace though infersweep did not write it, or "".
func (x *Export) Replaces(dir string) string {
	for _, name := range slices.Sorted(maps.Keys(x.files)) {
		marked := name
		if name == "config_db.json" { // JSON has no comments
			marked = "lookup.yaml"
		}
		old, _ := os.ReadFile(filepath.Join(dir, marked))
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil && !bytes.HasPrefix(old, []byte(ownHeader)) {
			return filepath.Join(dir, name)
		}
	}
	return ""
}
