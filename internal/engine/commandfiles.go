package engine

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A file that the server writes would change the fingerprint at every launch.
var (
	beforeOutput = regexp.MustCompile(`>$|^tee$|^-(?:.*[-_])?(?:log|pid|out|output)(?:[-_]?(?:file|filename|path))?$`)
	outputName   = regexp.MustCompile(`\.(?:log|pid|out)$`)
	// commandWord takes apart --flag=path, @path, lists and the script that a shell is given.
	commandWord = regexp.MustCompile(`>|[^\s=,;@<>"']+`)
)

// possibleInputs returns the words of the command that may name a file for the server to read. It reads
// no file, so it is the same on every host, and it has no numbers, so a grid of them needs one probe.
func (s Server) possibleInputs() []string {
	if !s.Settings.Has("command") {
		return nil
	}
	launch, _ := s.Engine().Launch(s, Site{})
	return inputsOf(launch.Argv, s.Settings.Has("image"))
}

func inputsOf(argv []string, withProgram bool) (inputs []string) {
	previous, folder := "", ""
	for i, argument := range argv {
		words := commandWord.FindAllString(argument, -1)
		// A path may itself hold spaces and the like.
		whole, flag := argument, previous
		if name, value, joined := strings.Cut(argument, "="); joined && strings.HasPrefix(name, "-") {
			whole, flag = value, name
		}
		if mayBeInput(flag, whole) && (i > 0 || withProgram) {
			inputs = append(inputs, whole)
		}
		for _, word := range words {
			if i > 0 && word != whole && mayBeInput(previous, word) {
				inputs = append(inputs, word)
			}
			if previous == "cd" {
				folder = word
			} else if folder != "" && mayBeInput(previous, word) && !filepath.IsAbs(word) {
				inputs = append(inputs, filepath.Join(folder, word))
			}
			previous = word
		}
	}
	return inputs
}

func mayBeInput(previous, word string) bool {
	_, notNumber := strconv.ParseFloat(word, 64)
	return notNumber != nil && !strings.HasPrefix(word, "-") && !beforeOutput.MatchString(previous) && !outputName.MatchString(word)
}

// withCommandFiles adds the files that the command names, other than the model, to those given.
func (s Server) withCommandFiles(files ...string) []string {
	for _, word := range s.possibleInputs() {
		path := s.onHost(word)
		if isFile(path) && path != s.Model() && !slices.Contains(files, path) {
			files = append(files, path)
		}
	}
	return files
}

// wrapperFiles returns the files that the wrapper names, and the wrapper itself if that is a script.
// A program such as numactl differs from host to host, though it does the same.
func (s Server) wrapperFiles(program string) (files []string) {
	if isScript(program) {
		files = append(files, program)
	}
	words := s.wrapper()
	for i, word := range words {
		if word == "-o" { // as strace, time and the profilers name their output
			words[i] = "--output"
		}
	}
	for _, word := range inputsOf(words, false) {
		if path := s.resolve(word); isFile(path) {
			files = append(files, path)
		}
	}
	return files
}

func isScript(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	var start [2]byte
	_, err = io.ReadFull(file, start[:])
	return err == nil && string(start[:]) == "#!"
}

// onHost returns where this host has a path that the server sees, or "" if only its image has it.
func (s Server) onHost(path string) string {
	if !s.Settings.Has("image") {
		return s.resolve(path)
	}
	for _, mount := range s.Settings.List("mounts") {
		source, target, _ := strings.Cut(mount, ":")
		if below, err := filepath.Rel(mountPoint(":"+cmp.Or(target, s.resolve(source))), path); err == nil && filepath.IsLocal(below) {
			return filepath.Join(s.resolve(source), below)
		}
	}
	return ""
}

// isFile leaves out the kernel's files, which differ from one moment to the next.
func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && !hasAnyPrefix(path, []string{"/proc/", "/sys/", "/dev/std", "/dev/fd/"})
}
