package manifest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/internal/nilcheck"
)

// Load returns the objects in each of paths: a file, a folder, or "-" for
// standard input.
//
// A folder gives its .yaml, .yml and .json files and those of its subfolders,
// in the order of their names. Names that start with a dot are passed over. A
// folder with no such file is an error, since a release with no objects would
// be pruned whole.
//
// All the files together are one input, and share its limits.
func Load(ctx context.Context, paths []string, opts Options) (Set, error) {
	l := loader{opts: opts, files: opts.FS, join: path.Join}
	if l.files == nil {
		l.files, l.join = systemFiles{}, filepath.Join
	} else if nilcheck.IsNil(l.files) {
		return Set{}, errors.New("reading manifests: Options.FS is a nil pointer")
	}
	for i, name := range paths {
		var err error
		switch {
		case name != "-":
			err = l.path(ctx, name)
		case slices.Contains(paths[:i], "-"):
			err = errors.New(`"-" is given twice, and standard input can be read only once`)
		default:
			err = l.read(ctx, stdinName, cmp.Or[io.Reader](opts.Stdin, os.Stdin))
		}
		if err != nil {
			return Set{}, err
		}
	}
	return l.set, nil
}

const stdinName = "<stdin>"

// systemFiles takes any path of the operating system, which os.DirFS does not.
type systemFiles struct{}

func (systemFiles) Open(name string) (fs.File, error) { return os.Open(name) }

func (systemFiles) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

type loader struct {
	opts  Options
	files fs.FS
	join  func(...string) string

	input
	filesRead int
}

func (l *loader) path(ctx context.Context, name string) error {
	info, err := fs.Stat(l.files, name)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return l.file(ctx, name)
	}
	before := l.filesRead
	if err := l.folder(ctx, name, []fs.FileInfo{info}); err != nil {
		return err
	}
	if l.filesRead == before {
		return &Error{Position{File: name}, "the folder has no .yaml, .yml or .json file"}
	}
	return nil
}

// folder follows links, except those back to one of the folders that enclose it.
func (l *loader) folder(ctx context.Context, name string, enclosing []fs.FileInfo) error {
	entries, err := fs.ReadDir(l.files, name)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		child := l.join(name, entry.Name())
		wanted := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(entry.Name())))
		info, err := fs.Stat(l.files, child)
		switch {
		case err != nil && !wanted && errors.Is(err, fs.ErrNotExist): // a dangling link to something else
			continue
		case err != nil:
		case info.IsDir():
			if !slices.ContainsFunc(enclosing, func(outer fs.FileInfo) bool { return os.SameFile(outer, info) }) {
				err = l.folder(ctx, child, append(enclosing, info))
			}
		case wanted && info.Mode().IsRegular():
			err = l.file(ctx, child)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (l *loader) file(ctx context.Context, name string) error {
	file, err := l.files.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	return l.read(ctx, name, file)
}

func (l *loader) read(ctx context.Context, name string, r io.Reader) error {
	data, err := readAll(ctx, r, name)
	if err != nil {
		return err
	}
	opts := l.opts
	opts.Name = name
	l.filesRead++
	return l.parse(data, opts)
}
