package refs

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/object"
)

// DependsOn returns the objects that obj's depends-on annotation names. With an
// error for those references that are malformed, it still returns the others.
func DependsOn(obj *unstructured.Unstructured) (targets []object.Key, err error) {
	text := object.Annotation(obj, object.DependsOnAnnotation)
	if text == "" {
		return nil, nil
	}
	seen := map[object.Key]bool{}
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		key, ok := parseReference(item)
		if !ok {
			err = errors.Join(err, fmt.Errorf("%s has the malformed reference %q; write GROUP/namespaces/NAMESPACE/Kind/NAME, "+
				"or GROUP/Kind/NAME for a cluster-scoped object, with no version and with nothing for the core group", object.DependsOnAnnotation, item))
			continue
		}
		if !seen[key] {
			seen[key], targets = true, append(targets, key)
		}
	}
	return targets, err
}

// parseReference reads GROUP/KIND/NAME or GROUP/namespaces/NAMESPACE/KIND/NAME.
// The names of roles may hold almost any character.
func parseReference(text string) (key object.Key, ok bool) {
	key.Group, text, _ = strings.Cut(text, "/")
	text, isNamespaced := strings.CutPrefix(text, "namespaces/")
	if isNamespaced {
		key.Namespace, text, _ = strings.Cut(text, "/")
	}
	key.Kind, key.Name, _ = strings.Cut(text, "/")

	const lower, upper = "abcdefghijklmnopqrstuvwxyz0123456789-", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	hasGroup := consistsOf(key.Group, lower+".") && isGroup(key.Group)
	hasNamespace := key.Namespace != "" && consistsOf(key.Namespace, lower)
	hasKind := key.Kind != "" && consistsOf(key.Kind[:1], upper) && consistsOf(key.Kind, lower+upper)
	hasName := key.Name != "" && !strings.ContainsAny(key.Name, "/ \t\n\f\r")
	return key, hasGroup && hasNamespace == isNamespaced && hasKind && hasName
}

func consistsOf(text, alphabet string) bool { return strings.TrimLeft(text, alphabet) == "" }

// isGroup tells a group from a version or the word "core" in its place. All other groups have a dot.
func isGroup(name string) bool {
	return strings.Contains(name, ".") || slices.Contains([]string{"", "apps", "autoscaling", "batch", "policy"}, name)
}

// Reference spells an object as the depends-on annotation does.
func Reference(key object.Key) string {
	if key.Namespace == "" {
		return key.Group + "/" + key.Kind + "/" + key.Name
	}
	return key.Group + "/namespaces/" + key.Namespace + "/" + key.Kind + "/" + key.Name
}
