// Package e2e tests the infersweep binary as users run it: with a real Temporal
// server, real child processes and, where it is installed, real llama.cpp.
package e2e
