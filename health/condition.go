package health

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/keelson-sdk/keelson/internal/object"
)

// content is the body of an unstructured object, or one map inside it.
type content = map[string]any

// condition is one entry of status.conditions. The zero value is an absent one.
type condition struct {
	kind, status, reason, message string
	fields                        content
}

type conditions []condition

func conditionsOf(obj content) conditions {
	return readConditions(object.Maps(obj, "status", "conditions"))
}

func readConditions(items []content) conditions {
	list := make(conditions, len(items))
	for i, item := range items {
		list[i] = condition{
			kind:    object.String(item, "type"),
			status:  object.String(item, "status"),
			reason:  object.String(item, "reason"),
			message: object.String(item, "message"),
			fields:  item,
		}
		// Written without quotes, YAML reads True and False as booleans.
		if flag, ok := item["status"].(bool); ok {
			list[i].status = strconv.FormatBool(flag)
		}
	}
	return list
}

// get returns the last condition of a type: some controllers append a history.
func (list conditions) get(kind string) condition {
	for i := len(list) - 1; i >= 0; i-- {
		if strings.EqualFold(list[i].kind, kind) {
			return list[i]
		}
	}
	return condition{}
}

func (c condition) exists() bool  { return c.fields != nil }
func (c condition) isTrue() bool  { return strings.EqualFold(c.status, "True") }
func (c condition) isFalse() bool { return strings.EqualFold(c.status, "False") }

// as gives a verdict in the condition's own words.
func (c condition) as(status Status) Result {
	return Result{
		Status:  status,
		Reason:  Reason(c.reason),
		Message: cmp.Or(c.message, c.kind+" is "+cmp.Or(c.status, "not set")),
	}
}
