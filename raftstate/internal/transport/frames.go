package transport

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"

	"github.com/redobridge/redobridge/internal/checkpoint"
	"github.com/redobridge/redobridge/internal/fault"
)

// Nodes speak in frames: four bytes of length, then JSON. After the handshake, the listener replies to the
// dialer's greeting. The connection then carries Raft, or one request and its reply.
const (
	protocolVersion   = 2
	maxHandshakeBytes = 4 << 10
	maxRequestBytes   = 256 << 10
	maxReplyBytes     = 32 << 20
)

// Purpose says what a connection is for.
type Purpose string

// The purposes.
const (
	ForRaft    Purpose = "raft"
	ForProbe   Purpose = "probe"   // only asks for the peer's Status
	ForEnlist  Purpose = "enlist"  // a blank node gives up its vote
	ForPromote Purpose = "promote" // a node that has caught up asks for a vote
	ForAnswer  Purpose = "answer"  // the application's request
)

type greeting struct {
	Version   int                  `json:"version"`
	Pipeline  string               `json:"pipeline"`
	Cluster   checkpoint.ClusterID `json:"cluster,omitempty"`
	From      Peer                 `json:"from"`
	To        string               `json:"to"`
	Purpose   Purpose              `json:"purpose"`
	Challenge string               `json:"challenge"`
}

type reply struct {
	Error *fault.Error    `json:"error,omitempty"`
	Body  json.RawMessage `json:"body,omitempty"`
}

func writeFrame(w io.Writer, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	_, err = w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...))
	return err
}

func readFrame(r io.Reader, limit uint32, into any) error {
	var length [4]byte
	if _, err := io.ReadFull(r, length[:]); err != nil {
		return err
	}
	size := binary.BigEndian.Uint32(length[:])
	if size > limit {
		return errors.New("the other end speaks another protocol; TLS must be on for all nodes or for none")
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

func writeReply(w io.Writer, body any, err error) error {
	var r reply
	if err == nil {
		r.Body, err = json.Marshal(body)
	}
	if err != nil {
		r.Error = fault.From(err, fault.Internal)
	}
	return writeFrame(w, r)
}

// readReply returns an error with a code only if the other end sent one.
func readReply(r io.Reader, limit uint32, into any) error {
	var got reply
	if err := readFrame(r, limit, &got); err != nil {
		return err
	}
	if got.Error != nil {
		return got.Error
	}
	return json.Unmarshal(got.Body, into)
}

// Peer is a node and the host:port at which the others reach it.
type Peer struct {
	ID      string `json:"id"`
	Address string `json:"address"`
}

// Status is what a node tells of itself in its reply to a greeting.
type Status struct {
	// Pristine is set while the node has neither voted nor heard from a leader.
	Pristine bool `json:"pristine,omitempty"`
	// Configured are the nodes in the configuration with which it started. It would bootstrap a cluster with them.
	Configured []Peer            `json:"configured,omitempty"`
	Leader     Peer              `json:"leader"`
	LastIndex  uint64            `json:"last_index"`
	Ready      bool              `json:"ready"`
	Labels     map[string]string `json:"labels,omitempty"`
}
