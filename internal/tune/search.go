package tune

import "slices"

// Search is what the observations say about a problem.
type Search struct {
	problem  Problem
	measured map[[2]int]bool
}

// New digests the observations.
func New(p Problem, seen []Observation) *Search {
	s := &Search{problem: p, measured: map[[2]int]bool{}}
	for _, o := range seen {
		s.measured[[2]int{o.Variant, o.Load}] = true
	}
	return s
}

// Launch returns the next variant and its first load, or -1 if nothing is left.
func (s *Search) Launch(busy []int) (variant, load int, worthwhile bool) {
	for v := range s.problem.Variants {
		if l, ok := s.Continue(v); ok && !slices.Contains(busy, v) {
			return v, l, true
		}
	}
	return -1, 0, false
}

// Continue returns the next load for a running variant, or false to stop it.
func (s *Search) Continue(variant int) (load int, ok bool) {
	for l := range s.problem.Variants[variant].Loads {
		if !s.measured[[2]int{variant, l}] {
			return l, true
		}
	}
	return 0, false
}
