package manifest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/nilcheck"
	"github.com/keelson-sdk/keelson/internal/safetext"
	"github.com/keelson-sdk/keelson/internal/yamldoc"
)

// Options configure reading. The zero value works.
type Options struct {
	// Name stands for the input of [Parse] and [Read] in errors and warnings.
	Name string

	// AllowUnnamed accepts objects with neither a name nor a generateName. They
	// can be inspected but not applied.
	AllowUnnamed bool

	// FS is where [Load] finds paths, such as an embed.FS. The default is the
	// operating system's files.
	FS fs.FS

	// Stdin is what [Load] reads for the path "-". The default is os.Stdin.
	Stdin io.Reader
}

// Set is what was read.
type Set struct {
	// Objects are in the order of the input, with each List replaced by its items.
	Objects  []*unstructured.Unstructured
	Warnings []Warning
}

// Position is a place in the input.
type Position struct {
	// File is empty for an input with no name.
	File string `json:"file,omitempty"`
	// Line counts from 1. It is 0 for the file as a whole.
	Line int `json:"line,omitempty"`
}

func (p Position) prefix(message string) string {
	return yamldoc.Locate(p.File, p.Line, message)
}

// Warning is about input that was read, though perhaps not as its author meant.
type Warning struct {
	Position
	Message string `json:"message"`
}

func (w Warning) String() string { return w.prefix(w.Message) }

// Error is input that cannot be read as objects.
type Error struct {
	Position
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.prefix(e.Message) }

// Parse returns the objects in data. Input with no documents gives an empty set.
func Parse(data []byte, opts Options) (Set, error) {
	var in input
	if err := in.parse(data, opts); err != nil {
		return Set{}, err
	}
	return in.set, nil
}

// Read returns the objects in r. If ctx ends while r blocks, Read returns at
// once, and that one call of r is left to finish in the background.
func Read(ctx context.Context, r io.Reader, opts Options) (Set, error) {
	data, err := readAll(ctx, r, opts.Name)
	if err != nil {
		return Set{}, err
	}
	return Parse(data, opts)
}

// readAll reads one byte more than a file may have, so that the parser can refuse it.
func readAll(ctx context.Context, r io.Reader, name string) ([]byte, error) {
	subject := safetext.Line(cmp.Or(name, "manifests"))
	if nilcheck.IsNil(r) {
		return nil, fmt.Errorf("reading %s: the reader is nil", subject)
	}
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = io.ReadAll(io.LimitReader(contextReader{ctx, r}, yamldoc.MaxBytes+1))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-done:
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", subject, err)
		}
		return data, nil
	}
}

type contextReader struct {
	ctx context.Context
	r   io.Reader
}

func (c contextReader) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}
