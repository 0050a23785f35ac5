package tune

import (
	"os"
	"strconv"
)

func dev(n string, d float64) float64 {
	if v, err := strconv.ParseFloat(os.Getenv("T_"+n), 64); err == nil {
		return v
	}
	return d
}
