package health

import (
	"cmp"
	"maps"
	"slices"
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
	return readConditions(object.Field(obj, "status", "conditions"))
}

// readConditions reads a list of conditions, or a map of them by type.
func readConditions(value any) conditions {
	var list conditions
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if fields, ok := item.(content); ok {
				list = append(list, readCondition("", fields))
			}
		}
	case content:
		for _, kind := range slices.Sorted(maps.Keys(value)) {
			if fields, ok := value[kind].(content); ok {
				list = append(list, readCondition(kind, fields))
			}
		}
	}
	return list
}

func readCondition(kind string, fields content) condition {
	c := condition{
		kind:    cmp.Or(object.String(fields, "type"), kind),
		status:  object.String(fields, "status"),
		reason:  object.String(fields, "reason"),
		message: object.String(fields, "message"),
		fields:  fields,
	}
	// Written without quotes, YAML reads True and False as booleans.
	if flag, ok := fields["status"].(bool); ok {
		c.status = strconv.FormatBool(flag)
	}
	return c
}

// get returns the last condition of a type: some controllers append a history.
func (list conditions) get(kind string) condition {
	for _, c := range slices.Backward(list) {
		if strings.EqualFold(c.kind, kind) {
			return c
		}
	}
	return condition{}
}

// ifTrue gives a verdict in the words of the first of these types that is True, or else none.
func (list conditions) ifTrue(status Status, kinds ...string) Result {
	for _, kind := range kinds {
		if c := list.get(kind); c.isTrue() {
			return c.as(status)
		}
	}
	return Result{}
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

// anyCurrent says whether one of the conditions is known to describe obj's present spec.
func (list conditions) anyCurrent(obj content) bool {
	return slices.ContainsFunc(list, func(c condition) bool { return isCurrent(obj, c.fields) })
}
