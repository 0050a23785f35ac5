package view

import (
	"io"
	"regexp"
)

// LogWriter passes a server's log to a file or pipe byte for byte, and to a terminal without control codes.
func LogWriter(w io.Writer) io.Writer {
	if IsTerminal(w) {
		return logCleaner{w}
	}
	return w
}

// controls matches colour and cursor sequences whole, and other controls but tab, newline and return.
var controls = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]|[^\P{Cc}\t\n\r]`)

type logCleaner struct{ w io.Writer }

func (c logCleaner) Write(log []byte) (int, error) {
	if _, err := c.w.Write(controls.ReplaceAll(log, nil)); err != nil {
		return 0, err
	}
	return len(log), nil
}
