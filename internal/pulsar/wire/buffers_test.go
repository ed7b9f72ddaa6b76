package wire

import "testing"

func TestABufferIsBorrowedOnceOnItsWayToFull(t *testing.T) {
	for _, size := range []int{1, 700, 5000, ownBytes / 2} {
		var b []byte
		moves := 0
		for message := make([]byte, size); len(b) < flushBytes; {
			before := cap(b)
			if b = append(withRoom(b, size), message...); len(b) > ownBytes && cap(b) != before {
				moves++
			}
		}
		if moves != 1 {
			t.Errorf("with messages of %d bytes, a large buffer was moved %d times", size, moves)
		}
		if emptied(b) != nil {
			t.Errorf("with messages of %d bytes, the borrowed buffer was kept", size)
		}
	}
}
