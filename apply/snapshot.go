package apply

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/object"
)

// A snapshot is the manifests of one revision, as the host gave them. It is stored
// as gzipped JSON, cut into parts that fit the Store. Each part is a record of its
// own, and begins with a line that gives the format. Nothing that lacks this line
// is overwritten or deleted, so a Store that confuses names cannot lose the release's record.
type snapshot struct {
	Dialect hooks.Dialect    `json:"dialect,omitempty"`
	Objects []map[string]any `json:"objects"`
	Funcs   []savedFunc      `json:"funcs,omitempty"`
}

const (
	snapshotFormat  = 1
	snapshotHeading = "keelson-snapshot "
)

// snapshotRef is how the record knows a snapshot.
type snapshotRef struct {
	ID string `json:"id,omitempty"`
	// Parts and Checksum are set once all parts are written. With the checksum,
	// only someone who can write the record can decide what a rollback applies.
	Parts    int    `json:"parts,omitempty"`
	Checksum string `json:"checksum,omitempty"`
}

func (ref snapshotRef) isWritten() bool { return ref.Parts > 0 }

// snapshotID differs for any two snapshots that differ. So drivers that race
// write the same bytes under one name, or else use different names.
func snapshotID(in *intent, number int) string {
	content := append([]string{in.record.Salt, string(in.release.Dialect)}, digestsOf(in.desired.all, in.release.Funcs)...)
	return fmt.Sprintf("v%d-%s", number, object.Sum(12, content...))
}

var partName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(.+)\.v\d+-[0-9a-f]{12}-\d+$`)
})

// partKey names a part, counting from 1. It is a valid name for a release, so any Store accepts it.
func partKey(release types.NamespacedName, snapshotID string, part int) types.NamespacedName {
	release.Name = fmt.Sprintf("%s.%s-%d", partStem(release.Name), snapshotID, part)
	return release
}

// partStem is how the names of a release's parts begin: with the release's own, shortened if need be.
func partStem(release string) string {
	const longest, sumLength = 36, 8
	if len(release) <= longest {
		return release
	}
	return release[:longest-sumLength] + object.Sum(sumLength, release)
}

// stemOf returns the stem of a part's name, and "" for any other name.
func stemOf(name string) string {
	if match := partName().FindStringSubmatch(name); match != nil {
		return match[1]
	}
	return ""
}

func isPart(data []byte) bool { return bytes.HasPrefix(data, []byte(snapshotHeading)) }

func checksumOf(text []byte) string { return object.Sum(32, string(text)) }

// packSnapshot returns the parts, each of at most maxSize bytes unless that is zero.
func packSnapshot(release *Release, maxSize int) (parts [][]byte, checksum string, err error) {
	content := snapshot{Dialect: release.Dialect, Funcs: saveFuncs(release.Funcs)}
	for _, obj := range release.Objects {
		content.Objects = append(content.Objects, obj.Object)
	}
	text, err := json.Marshal(content)
	if err != nil {
		return nil, "", fmt.Errorf("encoding the manifests: %w", err)
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if _, err := packer.Write(text); errors.Join(err, packer.Close()) != nil {
		return nil, "", errors.New("the manifests could not be compressed")
	}
	heading, room := fmt.Appendf(nil, "%s%d\n", snapshotHeading, snapshotFormat), packed.Len()
	if maxSize > 0 {
		room = max(maxSize-len(heading), 1)
	}
	for piece := range slices.Chunk(packed.Bytes(), room) {
		parts = append(parts, slices.Concat(heading, piece))
	}
	return parts, checksumOf(text), nil
}

var errDamagedSnapshot = errors.New("its manifests are damaged")

// unpackSnapshot joins and checks the parts. Its errors never quote them, since they may hold Secrets.
func unpackSnapshot(parts [][]byte, checksum string) (*snapshot, error) {
	var pieces []io.Reader
	for _, part := range parts {
		heading, piece, _ := bytes.Cut(part, []byte("\n"))
		format, err := strconv.Atoi(strings.TrimPrefix(string(heading), snapshotHeading))
		if err != nil || !isPart(part) {
			return nil, errDamagedSnapshot
		}
		if format > snapshotFormat {
			return nil, fmt.Errorf("its manifests have format %d, and this Keelson reads up to %d; upgrade Keelson", format, snapshotFormat)
		}
		pieces = append(pieces, bytes.NewReader(piece))
	}
	unpacker, err := gzip.NewReader(io.MultiReader(pieces...))
	if err != nil {
		return nil, errDamagedSnapshot
	}
	text, err := io.ReadAll(io.LimitReader(unpacker, largestUnpackedRecord))
	content := &snapshot{}
	// Unlike encoding/json, this decoder keeps integers as they were.
	if err != nil || checksumOf(text) != checksum || kubejson.Unmarshal(text, content) != nil {
		return nil, errDamagedSnapshot
	}
	return content, nil
}

func (s *snapshot) manifests() []*unstructured.Unstructured {
	objects := make([]*unstructured.Unstructured, len(s.Objects))
	for i, content := range s.Objects {
		objects[i] = &unstructured.Unstructured{Object: content}
	}
	return objects
}
