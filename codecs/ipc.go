package codecs

// A LocalIpc frame, with little-endian integers and strings behind a LEB128 length:
//
//	int32 length of the rest, int64 sequence, string kind, string name, int32 payload length, payload

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/typed"
)

var kindNames = [...]string{
	agent.FrameRequest: "request", agent.FrameResponse: "response", agent.FrameFault: "fault", agent.FrameEvent: "event",
}

// KindName returns a frame kind as LocalIpc and WebSocket spell it.
func KindName(kind agent.FrameKind) string { return kindNames[kind] }

// ParseKind is the inverse of KindName, in any letter case.
func ParseKind[S string | []byte](name S) (agent.FrameKind, bool) {
	for kind, known := range kindNames {
		if known == string(name) || len(known) == len(name) && strings.EqualFold(known, string(name)) {
			return agent.FrameKind(kind), true
		}
	}
	return 0, false
}

// AppendIPC appends a frame, with its length prefix.
func AppendIPC(dst []byte, f *agent.Frame) ([]byte, error) {
	start := len(dst)
	out := binary.LittleEndian.AppendUint64(append(dst, 0, 0, 0, 0), uint64(f.Sequence))
	if f.Kind == agent.FrameResponse && f.Method == agent.MethodCall {
		out = append(out, "\x08response\x0aagent.call"...) // a constant is copied without a call
	} else {
		for _, text := range [...]string{KindName(f.Kind), f.Method} {
			out = append(binary.AppendUvarint(out, uint64(len(text))), text...)
		}
	}
	payload := len(out) + 4
	out, err := AppendContent(append(out, 0, 0, 0, 0), agent.MessagePack, f)
	end := len(out)
	if lent, ok := f.Value.(*typed.Lent); ok {
		end += lent.Len()
	}
	if err == nil && end-start > math.MaxInt32 {
		err = agent.Errorf(agent.CodeResourceExhausted, agent.ReasonTooLarge, "a LocalIpc frame cannot exceed 2 GiB")
	}
	if err != nil {
		return dst, err
	}
	binary.LittleEndian.PutUint32(out[start:], uint32(end-start-4))
	binary.LittleEndian.PutUint32(out[payload-4:], uint32(end-payload))
	return out, nil
}

// An IPCFrame is a LocalIpc frame, read in place.
type IPCFrame struct {
	Sequence   int64
	Kind, Name []byte
	Payload    agent.Payload
}

// ReadIPC reads a frame that has lost its length prefix. After an error, the fields before the fault are set.
func ReadIPC(message agent.Payload) (f IPCFrame, refusal *agent.Error) {
	malformed := func(what string) *agent.Error {
		return agent.Errorf(agent.CodeInvalidArgument, agent.ReasonMalformed, "not a LocalIpc frame: %s", what)
	}
	rest := message.Bytes
	if len(rest) < 8 {
		return f, malformed("it ends inside its sequence number")
	}
	f.Sequence, rest = int64(binary.LittleEndian.Uint64(rest)), rest[8:]
	for _, into := range [...]*[]byte{&f.Kind, &f.Name} {
		n, size := binary.Uvarint(rest)
		if size <= 0 || n > uint64(len(rest)-size) {
			return f, malformed("its kind or name runs past its end")
		}
		*into, rest = rest[size:size+int(n)], rest[size+int(n):]
	}
	if len(rest) < 4 || int64(binary.LittleEndian.Uint32(rest)) != int64(len(rest)-4) {
		return f, malformed("its payload's length disagrees with the frame's")
	}
	f.Payload = agent.Payload{Bytes: rest[4:], Encoding: agent.MessagePack, Owned: message.Owned}
	return f, nil
}
