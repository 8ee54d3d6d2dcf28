package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/apply/manifest"
	"github.com/keelson-sdk/keelson/health"
	"github.com/keelson-sdk/keelson/health/operators"
	"github.com/keelson-sdk/keelson/normalize"
)

type objects = []*unstructured.Unstructured

// loadManifests reads what -f names. An empty rendering is more often a
// template that failed than a wish to have nothing, so it is an error.
func (a *app) loadManifests(ctx context.Context, paths []string, opts manifest.Options, allowEmpty bool) (objects, error) {
	if len(paths) == 0 {
		return nil, errors.New("no manifests were given; name a file, a folder or - with -f")
	}
	loaded, err := a.load(ctx, paths, opts)
	if err == nil && len(loaded) == 0 && !allowEmpty {
		names := make([]string, len(paths))
		for i, path := range paths {
			names[i] = inputName(path)
		}
		err = fmt.Errorf("there are no objects in %s", strings.Join(names, ", "))
	}
	return loaded, err
}

func (a *app) load(ctx context.Context, paths []string, opts manifest.Options) (objects, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	if slices.Contains(paths, "-") {
		var err error
		if opts.Stdin, err = a.takeStdin(); err != nil {
			return nil, err
		}
	}
	set, err := manifest.Load(ctx, paths, opts)
	for _, warning := range set.Warnings {
		a.stderr.warn(warning.String())
	}
	return set.Objects, err
}

func (a *app) loadRules(paths []string) (*normalize.Rules, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	var parser normalize.Parser
	sets := make([]*normalize.Rules, len(paths))
	for i, path := range paths {
		data, err := a.readFile(path)
		if err != nil {
			return nil, err
		}
		if len(bytes.TrimSpace(data)) == 0 {
			a.stderr.warn(inputName(path) + " is empty, so it ignores nothing")
		}
		if sets[i], err = parser.ParseAny(inputName(path), data); err != nil {
			return nil, err
		}
	}
	return normalize.Merge(sets...), nil
}

// loadCheckedRules is loadRules with lint's findings as warnings.
func (a *app) loadCheckedRules(ctx context.Context, paths []string) (*normalize.Rules, error) {
	rules, err := a.loadRules(paths)
	if err != nil {
		return nil, err
	}
	findings, err := rules.Lint(ctx, nil)
	for _, finding := range findings {
		a.stderr.warn(finding.String())
	}
	return rules, err
}

// loadChecker adds the health rules in paths to the bundled ones, with lint's
// findings as warnings. The objects show lint how their kinds are spelt.
func (a *app) loadChecker(paths []string, known objects) (*health.Checker, error) {
	rules, findings, err := a.loadHealthRules(paths, known)
	if err != nil {
		return nil, err
	}
	for _, finding := range findings {
		// One file of rules serves many releases, and a rule that fails says so in its verdict.
		if finding.Code != health.FindingNoObject && finding.Code != health.FindingFailure {
			a.stderr.warn(finding.String())
		}
	}
	return health.New(health.Options{Rules: append(operators.Rules(), rules...)})
}

func (a *app) loadHealthRules(paths []string, samples objects) (rules []health.Rule, findings []health.Finding, err error) {
	for _, path := range paths {
		data, err := a.readFile(path)
		if err != nil {
			return nil, nil, err
		}
		own, err := health.ParseRules(data)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", inputName(path), err)
		}
		found, err := health.LintText(inputName(path), data, samples)
		if err != nil {
			return nil, nil, err
		}
		rules, findings = append(rules, own...), append(findings, found...)
	}
	return rules, findings, nil
}

// readFile reads a file of rules. All such files together may have ruleFilesMiB.
func (a *app) readFile(path string) (data []byte, err error) {
	const ruleFilesMiB = 64
	var r io.Reader
	if path == "-" {
		if r, err = a.takeStdin(); err != nil {
			return nil, err
		}
	} else {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }() // it was only read
		r = file
	}
	data, err = io.ReadAll(io.LimitReader(r, ruleFilesMiB<<20+1))
	if a.ruleBytes += len(data); len(data) > ruleFilesMiB<<20 {
		return nil, fmt.Errorf("%s is larger than %d MiB", inputName(path), ruleFilesMiB)
	} else if a.ruleBytes > ruleFilesMiB<<20 {
		return nil, fmt.Errorf("with %s, the files of rules are larger than %d MiB", inputName(path), ruleFilesMiB)
	}
	return data, err
}

func (a *app) takeStdin() (io.Reader, error) {
	if a.stdinTaken {
		return nil, errors.New("standard input can be read only once, but - is given twice")
	}
	a.stdinTaken = true
	return a.stdin, nil
}

func inputName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}
