package normalize

import (
	"fmt"

	"github.com/keelson-sdk/keelson/internal/safetext"
	"github.com/keelson-sdk/keelson/internal/yamldoc"
)

// Finding is a rule that does not do what its author probably meant.
type Finding struct {
	Code FindingCode `json:"code"`
	// Rule names the rule, as in "rule 3 (Deployment)". File and Line say where it
	// stands, as far as they are known.
	Rule string `json:"rule,omitempty"`
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Message says what is wrong, and what the rule does as it is.
	Message string `json:"message"`
	// Fix is the corrected text. It is empty where the cure is to remove something,
	// or only the author can know it.
	Fix string `json:"fix,omitempty"`
}

// String gives the whole finding on one line.
func (f Finding) String() string {
	text := f.Message
	if f.Rule != "" {
		text = f.Rule + ": " + text
	}
	if f.Fix != "" {
		text += ". Write: " + f.Fix
	}
	return yamldoc.Locate(f.File, f.Line, safetext.Line(text))
}

// FindingCode is the kind of a [Finding]. More may be added.
type FindingCode string

// The kinds of finding.
const (
	// FindingSyntax is doubtful YAML, such as a repeated key.
	FindingSyntax FindingCode = "syntax"
	// FindingUnknownField is a misspelt field of a rule.
	FindingUnknownField FindingCode = "unknown-field"
	// FindingGroup is a group that holds a version, or in which the kind does not exist.
	FindingGroup FindingCode = "group"
	// FindingOmittedGroup is a rule with no group, for kinds outside the core group.
	FindingOmittedGroup FindingCode = "omitted-group"
	// FindingKind is a kind in the wrong case, in the plural or misspelt.
	FindingKind FindingCode = "kind"
	// FindingPointer is a malformed JSON pointer, or one to a field that no rule can cover.
	FindingPointer FindingCode = "pointer"
	// FindingUnknownType is a [FieldType] that does not exist.
	FindingUnknownType FindingCode = "unknown-type"
	// FindingEmpty is a rule that names no field.
	FindingEmpty FindingCode = "empty"
	// FindingShadowed is a path that a wider one already covers.
	FindingShadowed FindingCode = "shadowed"
	// FindingWholeSpec is a path that hides a whole spec.
	FindingWholeSpec FindingCode = "whole-spec"
	// FindingHookAnnotation is a path to a hook annotation. Rules never affect hooks.
	FindingHookAnnotation FindingCode = "hook-annotation"
	// FindingNoObject is a rule that selects none of the given objects.
	FindingNoObject FindingCode = "no-object"
	// FindingNoField is a path or a manager that covers nothing in the given objects.
	FindingNoField FindingCode = "no-field"
	// FindingFailure is a rule that gives an error on one of the given objects.
	FindingFailure FindingCode = "failure"
)

func newFinding(rule string, at node, code FindingCode, fix, format string, args ...any) Finding {
	return Finding{Code: code, Rule: rule, File: at.file, Line: at.line(), Message: safetext.Line(fmt.Sprintf(format, args...)), Fix: fix}
}
