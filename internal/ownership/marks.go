// Package ownership holds the rules for whose an object is and for what may be
// destroyed, so that the preview, the sync and every kind of delete agree. It
// makes no call.
package ownership

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/internal/object"
)

// Mark says which stage of which run wrote an object. Runs are numbered within
// a series, which begins when a release has no saved state.
type Mark struct {
	Series     string
	Run, Stage int
	// Nonce tells apart two runs with one number, as there are after the saved state
	// was restored from a backup. A run that an earlier Keelson began has none.
	Nonce string
}

func (m Mark) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s.%d.%d.%s", m.Series, m.Run, m.Stage, m.Nonce), ".")
}

// MarkOf returns the mark in obj's annotation, which is zero if that is missing or malformed.
func MarkOf(obj *unstructured.Unstructured) Mark {
	return parseMark(object.Annotation(obj, object.RunAnnotation))
}

func parseMark(text string) Mark {
	parts := append(strings.SplitN(text, ".", 4), "", "", "")
	run, runErr := strconv.Atoi(parts[1])
	stage, stageErr := strconv.Atoi(parts[2])
	if runErr != nil || stageErr != nil {
		return Mark{}
	}
	return Mark{parts[0], run, stage, parts[3]}
}

// Order is when an object was written, relative to a [Mark].
type Order int

// The orders. An object that someone else wrote counts as written Earlier.
const (
	Earlier Order = iota - 1
	Same
	Later
)

// StageOrder says whether live was written before, by or after the stage that m names.
func (m Mark) StageOrder(live *unstructured.Unstructured) Order {
	if order := m.RunOrder(live); order != Same {
		return order
	}
	return Order(cmp.Compare(MarkOf(live).Stage, m.Stage))
}

// RunOrder says whether live was written before, by or after the run that m names.
func (m Mark) RunOrder(live *unstructured.Unstructured) Order { return m.orderOf(MarkOf(live)) }

func (m Mark) orderOf(found Mark) Order {
	isOtherRunOfSameNumber := found.Run == m.Run && m.Nonce != "" && found.Nonce != m.Nonce
	if found.Series != m.Series || isOtherRunOfSameNumber {
		return Earlier
	}
	return Order(cmp.Compare(found.Run, m.Run))
}

var serverMetadata = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields", "selfLink",
}

// Marked returns a manifest as it is sent: with its final name and the owner's
// marks, and without the metadata that only the server may set.
func Marked(manifest *unstructured.Unstructured, name string, owner types.NamespacedName, mark Mark) *unstructured.Unstructured {
	metadata := map[string]any{}
	maps.Copy(metadata, object.Map(manifest.Object, "metadata"))
	for _, field := range serverMetadata {
		delete(metadata, field)
	}
	metadata["name"] = name
	metadata["labels"] = withMarks(metadata["labels"], map[string]any{object.ReleaseLabel: owner.Name})
	metadata["annotations"] = withMarks(metadata["annotations"], map[string]any{
		object.OwnerAnnotation: owner.String(),
		object.RunAnnotation:   mark.String(),
	})
	return object.With(manifest, metadata, "metadata")
}

func withMarks(existing any, marks map[string]any) any {
	fields, isMap := existing.(map[string]any)
	if existing != nil && !isMap {
		return existing // for the server to refuse
	}
	for key, value := range fields {
		if _, ours := marks[key]; !ours {
			marks[key] = value
		}
	}
	return marks
}
