package txnlog

// This file holds the headers of format version 1, which are read but never written. In that version, meta
// and each segment's header have only one copy, and batches have no padding.

type extentV1 struct {
	Number, Salt       uint64
	First, After, Last Zxid
	End                int64
}

func (e extentV1) upgrade() extent {
	return extent{Number: e.Number, Salt: e.Salt, First: e.First, After: e.After, Last: e.Last, End: e.End}
}

type segmentHeaderV1 struct {
	Salt     uint64
	Previous extentV1
}

func (*segmentHeaderV1) format() (string, uint16) { return "ZLOG", 1 }

func (h *segmentHeaderV1) upgrade() segmentHeader {
	return segmentHeader{Salt: h.Salt, Previous: h.Previous.upgrade()}
}

type metaHeaderV1 struct {
	DiskID             uint64
	Epochs             Epochs
	Quarantined        bool
	Installs, Segments uint64
	Committed          Zxid
	Tail               extentV1
	TailState          tailState
	TailSize           int64
	TailPrepared       bool
}

func (*metaHeaderV1) format() (string, uint16) { return "ZMET", 1 }

func (h *metaHeaderV1) upgrade() metaHeader {
	return metaHeader{
		DiskID:       h.DiskID,
		Epochs:       h.Epochs,
		Quarantined:  h.Quarantined,
		Installs:     h.Installs,
		Segments:     h.Segments,
		Committed:    h.Committed,
		Tail:         h.Tail.upgrade(),
		TailState:    h.TailState,
		TailSize:     h.TailSize,
		TailPrepared: h.TailPrepared,
	}
}
