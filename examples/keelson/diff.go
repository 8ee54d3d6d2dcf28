package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/keelson-sdk/keelson/apply/manifest"
	"github.com/keelson-sdk/keelson/diff"
	"github.com/keelson-sdk/keelson/diff/render"
	"github.com/keelson-sdk/keelson/hooks"
)

type diffFlags struct {
	releaseFlags
	files, live, base, crds, rules []string
	name, planFile                 string
	view                           render.Options
}

func diffCommand() command {
	return command{
		name: "diff", arguments: "-f FILE [--live FILE | --base FILE | --release NAME]", summary: "Show what applying manifests would change",
		help: `By default it compares the ordinary objects with the cluster, whoever deployed them,
and leaves hooks out. With --base or --release it also shows removed objects,
changed hooks and the hooks that would run. The exit status is 1 if anything differs.

  keelson diff -f app.yaml -n shop
  keelson diff -f head.yaml --base base.yaml -o markdown`,
		formats: []string{"text", "fields", "unified", "json", "markdown", "patch"},
		define: func(a *app, flags *pflag.FlagSet) action {
			var f diffFlags
			fileFlag(flags, &f.files)
			flags.StringArrayVar(&f.live, "live", nil, "compare with the live objects in `FILE`, as from kubectl get --show-managed-fields")
			flags.StringArrayVar(&f.base, "base", nil, "compare with the earlier manifests in `FILE`")
			flags.StringVar(&f.name, "release", "", "show what a sync of the release `NAME` with --prune would do")
			flags.StringVar(&f.planFile, "save-plan", "", "with --release, write what is shown to `FILE`, for sync --plan")
			recreateFlag(flags, &f.release.Policy)
			deletionFlags(flags, &f.release.Policy)
			flags.StringArrayVar(&f.crds, "crds", nil, "`FILE` of CRDs that give the schemas of custom resources (repeatable)")
			rulesFlag(flags, &f.rules)
			compareFlags(flags, &f.options, &f.release)
			flags.BoolVar(&f.options.Diff.ReportForeign, "show-foreign", false, "also show fields that other managers added by hand")
			flags.BoolVar(&f.view.ShowIgnored, "show-ignored", false, "also show what the rules hide")
			flags.IntVar(&f.view.MaxBytes, "max-bytes", 0, "most `BYTES` of Markdown (default 60000)")
			operationFlag(flags, &f.release)
			hookFlags(flags, &f.release.SkipHooks, &f.release.Dialect)
			timeoutFlag(flags, &f.release)
			return func(ctx context.Context, _ string) error {
				if flags.Changed("release") && f.name == "" {
					return errors.New("--release needs a name")
				}
				if flags.Changed("save-plan") && f.planFile == "" {
					return errors.New("--save-plan needs a file")
				}
				return a.diff(ctx, f)
			}
		},
	}
}

func (a *app) diff(ctx context.Context, f diffFlags) (err error) {
	offline := len(f.live)+len(f.base) > 0
	switch {
	case len(f.live) > 0 && len(f.base) > 0 || offline && f.name != "":
		return errors.New("only one of --live, --base and --release can be used")
	case f.name == "" && (f.planFile != "" || f.release.AdoptFrom != ""):
		return errors.New("--save-plan and --adopt-from need --release")
	case offline && f.options.Diff.Strategy == diff.StrategyServer:
		return errors.New("--strategy server needs a cluster, which --live and --base do not use")
	}
	guarded, release := context.WithCancel(ctx)
	defer release()
	go a.guardMemory(guarded)

	if f.release.Objects, err = a.loadManifests(ctx, f.files, manifest.Options{}, f.release.AllowEmpty); err != nil {
		return err
	}
	if f.options.Diff.CRDs, err = a.load(ctx, f.crds, manifest.Options{}); err != nil {
		return err
	}
	if f.release.Ignore, err = a.loadCheckedRules(ctx, f.rules); err != nil {
		return err
	}
	f.release.Ignore = f.release.Ignore.WithCRDs(slices.Concat(f.options.Diff.CRDs, f.release.Objects)...)

	var found *comparison
	switch {
	case len(f.live) > 0:
		found, err = a.diffLive(ctx, f)
	case len(f.base) > 0:
		found, err = a.diffBase(ctx, f)
	case f.name != "":
		f.release.Prune, f.release.CreateNamespace = true, true
		if found, err = a.preview(ctx, f.name, f.releaseFlags); found != nil && a.output != "json" {
			a.warnOf(found.Plan.Warnings())
		}
	default:
		found, err = a.diffCluster(ctx, f)
	}
	if f.planFile != "" {
		err = errors.Join(err, savePlan(f.planFile, cmp.Or(found, &comparison{}).savedPlan))
	}
	if found == nil && f.name != "" && a.output == "markdown" && ctx.Err() == nil {
		// An empty comment would read as if nothing were wrong.
		found = &comparison{Refusals: strings.Split(err.Error(), "\n")}
	}
	if found == nil {
		return err
	}
	f.view.FieldManager = f.options.FieldManager
	if err := errors.Join(err, a.show(found, f.view, err)); err != nil {
		return err
	}
	return noIf(found.differs())
}

func (a *app) diffCluster(ctx context.Context, f diffFlags) (*comparison, error) {
	c, release, err := a.open("", f.releaseFlags, a.stderr.warn)
	if err != nil {
		return nil, err
	}
	var results []diff.Result
	err = c.within(ctx, release.Timeouts.Operation, 0, func(ctx context.Context) (err error) {
		results, err = c.Diff(ctx, release)
		return err
	})
	if err != nil && (results == nil || ctx.Err() != nil || errors.Is(err, errTimedOut)) {
		return nil, err
	}
	return &comparison{Objects: results, HooksLeftOut: len(release.Objects) - len(ordinary(release.Objects))}, err
}

func ordinary(manifests objects) objects {
	return slices.DeleteFunc(slices.Clone(manifests), hooks.IsHook)
}
