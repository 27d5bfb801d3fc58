package wire

import (
	"slices"
	"strings"

	"github.com/zooid/zooid/internal/zk/jute"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

// The xids with a meaning of their own.
const (
	XidEvent      int32 = -1
	XidPing       int32 = -2
	XidAuth       int32 = -4
	XidSetWatches int32 = -8
)

// A ReplyHeader begins every frame that a server sends after the handshake.
type ReplyHeader struct {
	Xid  int32
	Zxid int64
	Code Code
}

// Append begins a frame with the header.
func (h ReplyHeader) Append(dst []byte) []byte {
	return jute.AppendInt(jute.AppendLong(jute.AppendInt(BeginFrame(dst), h.Xid), h.Zxid), int32(h.Code))
}

// ReadReplyHeader decodes a header.
func ReadReplyHeader(r *jute.Reader) ReplyHeader {
	return ReplyHeader{r.Int(), r.Long(), Code(r.Int())}
}

// AppendEvent appends the frame of a watch event.
func AppendEvent(dst []byte, zxid int64, t watch.EventType, path string) []byte {
	const connected = 3
	start := len(dst)
	dst = ReplyHeader{Xid: XidEvent, Zxid: zxid}.Append(dst)
	return EndFrame(jute.AppendString(jute.AppendInt(jute.AppendInt(dst, int32(t)), connected), path), start)
}

// ReadEvent decodes what follows an event's header.
func ReadEvent(r *jute.Reader) (t watch.EventType, path string) {
	t, _ = watch.EventType(r.Int()), r.Int()
	return t, strings.Clone(r.Text())
}

// setWatchesLists is the order of the lists in a setWatches2. A setWatches has three.
var setWatchesLists = [...]watch.Mode{watch.Data, watch.Exists, watch.Children, watch.Persistent, watch.Recursive}

// watcherTypes is the modes that checkWatches and removeWatches mean by each number.
var watcherTypes = [...]watch.Mode{1: watch.Children, 2: watch.Data | watch.Exists, 3: watch.Any, 4: watch.Persistent, 5: watch.Recursive}

// addWatchModes is the same for addWatch.
var addWatchModes = [...]watch.Mode{watch.Persistent, watch.Recursive}

func appendStat(dst []byte, s *tree.Stat) []byte {
	dst = jute.AppendLong(jute.AppendLong(jute.AppendLong(jute.AppendLong(dst, s.Czxid), s.Mzxid), s.Ctime), s.Mtime)
	dst = jute.AppendLong(jute.AppendInt(jute.AppendInt(jute.AppendInt(dst, s.Version), s.Cversion), s.Aversion), s.EphemeralOwner)
	return jute.AppendLong(jute.AppendInt(jute.AppendInt(dst, s.DataLength), s.NumChildren), s.Pzxid)
}

func readStat(r *jute.Reader) tree.Stat {
	return tree.Stat{
		Czxid: r.Long(), Mzxid: r.Long(), Ctime: r.Long(), Mtime: r.Long(), Version: r.Int(), Cversion: r.Int(), Aversion: r.Int(),
		EphemeralOwner: r.Long(), DataLength: r.Int(), NumChildren: r.Int(), Pzxid: r.Long(),
	}
}

func appendData(dst []byte, d tree.Data) []byte {
	if d.IsNull() {
		return jute.AppendBuffer(dst, nil)
	}
	return jute.AppendString(dst, d.String())
}

func appendStrings(dst []byte, list []string) []byte {
	size := lengthSize * len(list)
	for _, s := range list {
		size += len(s)
	}
	const whatFollows = 128
	dst = jute.AppendInt(slices.Grow(dst, size+whatFollows), int32(len(list)))
	for _, s := range list {
		dst = jute.AppendString(dst, s)
	}
	return dst
}

// readStrings copies them, in blocks that are small enough for one string to keep alive.
func readStrings(r *jute.Reader) []string {
	const blockSize = 1 << 10
	list := make([]string, r.Count(4))
	var block strings.Builder
	for i := range list {
		s := r.Text()
		if block.Cap()-block.Len() < len(s) {
			block = strings.Builder{}
			block.Grow(len(s) + min(r.Len(), blockSize))
		}
		block.WriteString(s)
		list[i] = block.String()[block.Len()-len(s):]
	}
	return list
}
