// Package hub finds a model's files on this machine. It never uses the network.
package hub

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// File returns the path of one of a model's files, such as tokenizer.json. The model
// is a folder, or a name such as openai/gpt-oss-120b in the Hugging Face cache.
func File(model, name string) (path string, ok bool) {
	if model == "" {
		return "", false
	}
	folder := model
	if _, err := os.Stat(folder); err != nil {
		if folder, ok = snapshot(model); !ok {
			return "", false
		}
	}
	path = filepath.Join(folder, name)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	return path, true
}

// snapshot returns the cached revision that main points to, or else the only one.
func snapshot(model string) (string, bool) {
	repository := filepath.Join(cache(), "models--"+strings.ReplaceAll(model, "/", "--"))
	snapshots := filepath.Join(repository, "snapshots")
	if revision, err := os.ReadFile(filepath.Join(repository, "refs", "main")); err == nil {
		return filepath.Join(snapshots, strings.TrimSpace(string(revision))), true
	}
	if revisions, _ := os.ReadDir(snapshots); len(revisions) == 1 {
		return filepath.Join(snapshots, revisions[0].Name()), true
	}
	return "", false
}

// cache reads the variables in the order that huggingface_hub does.
func cache() string {
	user, _ := os.UserHomeDir() // without one, only the variables can tell
	caches := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(user, ".cache"))
	home := cmp.Or(os.Getenv("HF_HOME"), filepath.Join(caches, "huggingface"))
	return cmp.Or(os.Getenv("HF_HUB_CACHE"), os.Getenv("HUGGINGFACE_HUB_CACHE"), filepath.Join(home, "hub"))
}
