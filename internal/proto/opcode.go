// Package proto holds the Jute forms of requests, and the log records that wrap
// them.
package proto

// Opcode is a kind of request. The values are ZooKeeper's.
type Opcode int32

// The opcodes.
const (
	OpCreate          Opcode = 1
	OpDelete          Opcode = 2
	OpExists          Opcode = 3
	OpGetData         Opcode = 4
	OpSetData         Opcode = 5
	OpGetACL          Opcode = 6
	OpSetACL          Opcode = 7
	OpSync            Opcode = 9
	OpGetChildren2    Opcode = 12
	OpCheck           Opcode = 13
	OpMulti           Opcode = 14
	OpCreate2         Opcode = 15
	OpCreateContainer Opcode = 19
	OpDeleteContainer Opcode = 20
	OpCreateTTL       Opcode = 21
	OpAuth            Opcode = 100
	OpAddWatch        Opcode = 106
	OpCreateSession   Opcode = -10
	OpCloseSession    Opcode = -11
)

// Opcodes that only zooid's log has.
const (
	OpResumeSession Opcode = -100
	OpExpireSession Opcode = -101
)

// IsWrite reports whether a session's request goes through the log.
func (op Opcode) IsWrite() bool {
	switch op {
	case OpCreate, OpCreate2, OpCreateContainer, OpCreateTTL, OpDelete, OpSetData, OpSetACL, OpMulti, OpAuth, OpCloseSession:
		return true
	default:
		return false
	}
}
