package store

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/results"
)

// fullPoint has a value in every column, and measurements that do not compress.
func fullPoint(n int, random *rand.Rand) results.Row {
	row := results.NewRow()
	for _, c := range results.StoredColumns() {
		switch c.Kind {
		case results.Text:
			row.SetText(c, strings.Repeat(fmt.Sprint(c.Name, n/10), 3))
		case results.Float:
			row.SetNumber(c, random.Float64())
		default:
			row.SetInt(c, random.IntN(1000))
		}
	}
	row.Merge(point("a", n))
	return row
}

func BenchmarkLargeRun(b *testing.B) {
	s, random, stored := newStore(b), rand.New(rand.NewPCG(1, 1)), 0
	for stored < 100_000 {
		batch := make([]results.Row, segmentRows)
		for i := range batch {
			batch[i] = fullPoint(stored, random)
			stored++
		}
		mustAppend(b, s, len(batch), batch...)
	}
	b.Run("Read", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			mustRead(b, s, Query{})
		}
	})
	b.Run("AppendOne", func(b *testing.B) {
		for b.Loop() {
			mustAppend(b, s, 1, fullPoint(stored, random))
			stored++
		}
	})
}
