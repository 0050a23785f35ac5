// Package workload turns a seeded description of traffic into requests.
package workload

import "fmt"

// Spec describes the requests of a point. Its JSON is hashed into point IDs, so
// every field is omitted at its default and no field is ever renamed.
type Spec struct {
	ISL  int   `json:"isl,omitempty"`
	OSL  int   `json:"osl,omitempty"`
	Seed int64 `json:"seed,omitempty"`
}

// Label names the workload in tables. Different workloads have different labels.
func (s Spec) Label() string {
	label := fmt.Sprintf("%d/%d", s.ISL, s.OSL)
	if s.Seed != 0 {
		label += fmt.Sprintf(" seed=%d", s.Seed)
	}
	return label
}
