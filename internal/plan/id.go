package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/infersweep/infersweep/internal/engine"
	"github.com/infersweep/infersweep/internal/loadgen"
	"github.com/infersweep/infersweep/internal/workload"
)

// idVersion changes only when stored rows must stop being reused.
const idVersion = 1

// VariantID identifies a server that has passed Validate.
func VariantID(server engine.Server) string { return hash("variant", server.Identity()) }

// CellID identifies a workload and a load on a variant.
func CellID(variantID string, w workload.Spec, load loadgen.Load) string {
	return hash("cell", variantID, w.Identity(), load)
}

// PointID identifies one repeat of a cell.
func PointID(cellID string, repeat int) string { return hash("point", cellID, repeat) }

// hash relies on encoding/json sorting the keys of maps.
func hash(parts ...any) string {
	encoded, err := json.Marshal(append([]any{idVersion}, parts...))
	if err != nil {
		panic("plan: a value that JSON cannot hold got past the spec reader: " + err.Error())
	}
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}
