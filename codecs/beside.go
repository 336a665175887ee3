package codecs

import (
	"strconv"

	"github.com/agentsurface/agentsurface/agent"
	"github.com/agentsurface/agentsurface/internal/value"
)

// NewCommandObject is NewCommand for a host of another implementation, in JSON. Such a host may read a well-known
// parameter from beside the bag alone, so each is repeated there, with the type that it must have.
func NewCommandObject(action string, params any, approvalToken string) (map[string]any, error) {
	cmd, err := NewCommand(action, params)
	object := map[string]any{"actionId": action, "params": cmd.Params}
	if len(cmd.Arguments.Bytes) > 0 {
		object["arguments"] = cmd.Arguments
	}
	if approvalToken != "" {
		object["approvalToken"] = approvalToken
	}
	for name, text := range cmd.Params {
		spelled := agent.Payload{Bytes: []byte(text)}
		switch kind, known := besideKinds[name]; {
		case !known:
		case kind == value.String:
			object[name] = text
		case kind == value.Bool:
			if truth, err := strconv.ParseBool(text); err == nil {
				object[name] = truth
			}
		case value.KindOf(spelled) == value.Numeric && value.Check(spelled, 1) == nil:
			object[name] = spelled
		}
	}
	return object, err
}
