package main

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
)

// sources parses packages as they are needed, and collects the errors.
type sources struct {
	modules  map[string]string
	packages map[string]*source
	err      error
}

// source is one parsed package.
type source struct {
	path      string
	types     map[string]declaration
	constants map[string]string
}

// declaration is a type with what is needed to resolve the names in it.
type declaration struct {
	name    string
	expr    ast.Expr
	markers markers
	in      *source
	imports map[string]string
}

// markers are the "+name=value" lines of comments.
type markers map[string][]string

func markersOf(groups ...*ast.CommentGroup) markers {
	found := markers{}
	for _, group := range groups {
		for line := range strings.Lines(group.Text()) {
			if marker, ok := strings.CutPrefix(strings.TrimSpace(line), "+"); ok {
				name, value, _ := strings.Cut(marker, "=")
				found[name] = append(found[name], value)
			}
		}
	}
	return found
}

func (m markers) get(name string) string { return strings.Join(m[name], ",") }

func (s *sources) load(path string) *source {
	if pkg := s.packages[path]; pkg != nil {
		return pkg
	}
	pkg := &source{path: path, types: map[string]declaration{}, constants: map[string]string{}}
	s.packages[path] = pkg
	for module, dir := range s.modules {
		rest, inside := strings.CutPrefix(path, module+"/")
		if !inside {
			continue
		}
		names, err := filepath.Glob(filepath.Join(dir, rest, "*.go"))
		s.err = errors.Join(s.err, err)
		for _, name := range names {
			if strings.HasSuffix(name, "_test.go") || strings.Contains(filepath.Base(name), "generated") {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
			if s.err = errors.Join(s.err, err); err == nil {
				pkg.add(file)
			}
		}
	}
	return pkg
}

func (s *source) add(file *ast.File) {
	imports := map[string]string{}
	for _, spec := range file.Imports {
		path := strings.Trim(spec.Path.Value, `"`)
		name := filepath.Base(path)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		imports[name] = path
	}
	previous := file.Name.End()
	for _, decl := range file.Decls {
		// Markers also stand in blocks of their own above a type's comment.
		var above []*ast.CommentGroup
		for _, group := range file.Comments {
			if previous < group.Pos() && group.End() < decl.Pos() {
				above = append(above, group)
			}
		}
		previous = decl.End()
		general, ok := decl.(*ast.GenDecl)
		if !ok {
			continue
		}
		for _, spec := range general.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				s.types[spec.Name.Name] = declaration{spec.Name.Name, spec.Type, markersOf(above...), s, imports}
			case *ast.ValueSpec:
				for i, value := range spec.Values {
					if literal, ok := value.(*ast.BasicLit); ok {
						s.constants[spec.Names[i].Name] = literal.Value
					}
				}
			}
		}
	}
}

// resolve finds the declaration that a name within from refers to.
func (s *sources) resolve(from declaration, name ast.Expr) (declaration, bool) {
	var found declaration
	switch name := name.(type) {
	case *ast.Ident:
		found = from.in.types[name.Name]
	case *ast.SelectorExpr:
		if qualifier, ok := name.X.(*ast.Ident); ok {
			found = s.load(from.imports[qualifier.Name]).types[name.Sel.Name]
		}
	}
	return found, found.in != nil
}
