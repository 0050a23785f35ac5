// Package saved writes a text again as editors, terminals and logs leave it, for the tests of readers.
package saved

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/require"
)

// Forms saves each form of a text under a spaced, non-ASCII path, and returns the paths by the form's name.
func Forms(t testing.TB, text string) map[string]string {
	eachLine := func(before, after string) string {
		return before + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", after+before) + after
	}
	wide, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+eachLine("", "\r\n"))))
	require.NoError(t, err)
	folder, paths := t.TempDir(), map[string]string{}
	for form, content := range map[string]string{
		"byte-order mark":  "\ufeff" + text,
		"UTF-16":           string(wide),
		"CRLF":             eachLine("", "\r\n"),
		"CR":               eachLine("", "\r"),
		"blank lines":      "\n" + eachLine("", "\n \n"),
		"trailing spaces":  eachLine("", "  \n"),
		"no final newline": strings.TrimSuffix(text, "\n"),
		"colour codes":     eachLine("\x1b[1;32m", "\x1b[0m\n"),
		"log prefix":       eachLine("2025-03-04T05:06:07.123Z INFO ", "\n"),
	} {
		paths[form] = filepath.Join(folder, "größe 模型 "+form)
		require.NoError(t, os.WriteFile(paths[form], []byte(content), 0o600))
	}
	return paths
}
