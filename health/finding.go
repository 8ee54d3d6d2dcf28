package health

import (
	"github.com/keelson-sdk/keelson/internal/safetext"
	"github.com/keelson-sdk/keelson/internal/yamldoc"
)

// Finding is a health rule that loads, but will not judge what its author
// meant it to. It prints and encodes as a finding on an ignore rule does.
type Finding struct {
	Code FindingCode `json:"code"`
	// Rule is a name such as "health rule 2 (Database.example.com)".
	Rule string `json:"rule,omitempty"`
	// File and Line are set by [LintText].
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
	// Fix is what to write instead, where that can be known.
	Fix string `json:"fix,omitempty"`
}

// String returns "file:line: rule: message. Write: fix", without the parts that are empty.
func (f Finding) String() string {
	var advice string
	if f.Fix != "" {
		advice = ". Write: " + f.Fix
	}
	return yamldoc.Locate(f.File, f.Line, safetext.Line(f.Rule+": "+f.Message+advice))
}

// FindingCode sorts a [Finding]. Later versions may add codes.
type FindingCode string

// The codes of findings.
const (
	// FindingSyntax is a rule that is malformed, or whose group or kind is an unrendered template.
	FindingSyntax FindingCode = "syntax"
	// FindingKind is a kind that is not written as in a manifest.
	FindingKind FindingCode = "kind"
	// FindingGroup is a group that does not have the rule's kind.
	FindingGroup FindingCode = "group"
	// FindingOmittedGroup is a glob of kinds with no group, which matches in the core group only.
	FindingOmittedGroup FindingCode = "omitted-group"
	// FindingShadowed is a rule that is never asked, because a later one always answers first.
	FindingShadowed FindingCode = "shadowed"
	// FindingNoObject is a rule that is asked about none of the given objects.
	FindingNoObject FindingCode = "no-object"
	// FindingFailure is a rule that gives an error on one of the given objects.
	FindingFailure FindingCode = "failure"
)
