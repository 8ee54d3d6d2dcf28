package apply

import "fmt"

// checkSize refuses a record that could outgrow the store before its run has ended.
func (s *session) checkSize(encoded int) error {
	const (
		// Packed bytes for a UID in the inventory, for an awaited object in the
		// state, for a spared one, and for all the diagnoses.
		perUID, perUnready, perSpared, diagnoses = 24, 32, 24, 48 << 10
	)
	limit := s.store.MaxSize()
	if limit <= 0 {
		return nil
	}
	size := encoded + diagnoses
	for _, e := range s.record.Inventory {
		if e.UID == "" {
			size += perUID
		}
		if e.Removed {
			size += perSpared
		}
	}
	if size+perUnready*len(s.desired.ordinary) > limit {
		for _, m := range s.desired.ordinary {
			if !s.isHealthy(m.obj) {
				size += perUnready
			}
		}
	}
	if size > limit {
		return fmt.Errorf("%w: the record of %d objects and its delete and test hooks may need %d bytes, and the store holds %d; split the release or use another Store",
			ErrTooLarge, len(s.record.Inventory), size, limit)
	}
	return nil
}
