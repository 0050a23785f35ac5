// Package ballast makes the garbage collector run far less often on a small heap.
package ballast

import "sync"

var weight = sync.OnceValue(func() []byte { return make([]byte, 64<<20) })

// Hold adds to the heap a block that is never touched, and so takes no memory itself, but lets as much garbage gather.
func Hold() { weight() }
