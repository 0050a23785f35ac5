package measure

import (
	"context"
	"errors"
	"io"

	"github.com/infersweep/infersweep/internal/results"
)

// Warmup sends the point's warm-up requests.
func Warmup(ctx context.Context, t Target, p Point, progress func(done, total int)) error {
	return errors.ErrUnsupported
}

// Benchmark measures the point.
func Benchmark(ctx context.Context, t Target, p Point, dir string, progress func(done, total int)) (results.Row, error) {
	return results.Row{}, errors.ErrUnsupported
}

// EmptyRequests writes a requests file with no rows.
func EmptyRequests(w io.Writer) error { return errors.ErrUnsupported }
