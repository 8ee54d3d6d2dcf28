package main

import (
	"context"
	"errors"

	"github.com/spf13/pflag"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/manifest"
	"github.com/keelson-sdk/keelson/diff/render"
	"github.com/keelson-sdk/keelson/hooks"
)

type syncFlags struct {
	releaseFlags
	files, rules []string
	planFile     string
	dryRun       bool
}

func syncCommand() command {
	return command{
		name: "sync", arguments: "RELEASE -f FILE", summary: "Install or upgrade a release",
		help: `It checks what it can, runs the hooks, applies what has changed and waits for
health. Running it again resumes a run that was interrupted, and retries one that
failed.

  helm template shop ./chart | keelson sync shop -n shop --create-namespace --prune -f -`,
		formats: []string{"text", "json"},
		define: func(a *app, flags *pflag.FlagSet) action {
			var f syncFlags
			r := &f.release
			fileFlag(flags, &f.files)
			flags.BoolVar(&r.CreateNamespace, "create-namespace", false, "create the release's namespace if it is missing")
			flags.BoolVar(&r.Prune, "prune", false, "delete the release's objects that the manifests no longer hold")
			flags.BoolVar(&f.dryRun, "dry-run", false, "show the diff and the plan, and write nothing")
			flags.StringVar(&f.planFile, "plan", "", "do nothing that the plan in `FILE`, from diff --save-plan, does not show")
			rulesFlag(flags, &f.rules)
			healthRulesFlag(flags, &f.healthRules)
			operationFlag(flags, r)
			compareFlags(flags, &f.options, r)
			writeFlags(flags, &r.Policy)
			flags.BoolVar(&r.History.RollbackOnFailure, "rollback-on-failure", false,
				"return to the last good revision if the run fails; implies --fail-fast")
			keepFlag(flags, &r.History)
			deletionFlags(flags, &r.Policy)
			waitFlags(flags, &r.NoWait, &r.HealthBeforePostHooks)
			flags.BoolVar(&r.RunHooks, "run-hooks", false, "run the hooks even if nothing has changed")
			runFlags(flags, r)
			healthTimeoutFlag(flags, r)
			return func(ctx context.Context, name string) error {
				if flags.Changed("plan") && f.planFile == "" {
					return errors.New("--plan needs a file")
				}
				return a.sync(ctx, name, f)
			}
		},
	}
}

func operationFlag(flags *pflag.FlagSet, release *apply.Release) {
	flags.Var(choice[hooks.Operation]{&release.Operation, []hooks.Operation{hooks.Install, hooks.Upgrade, hooks.Rollback}},
		"operation", "whose hooks to run (default: install until one has written its objects, then upgrade)")
}

func (a *app) sync(ctx context.Context, name string, f syncFlags) (err error) {
	if f.release.RunHooks && f.release.SkipHooks.All {
		return errors.New("--no-hooks and --run-hooks cannot be used together")
	}
	if f.release.Objects, err = a.loadManifests(ctx, f.files, manifest.Options{}, f.release.AllowEmpty); err != nil {
		return err
	}
	if f.release.Ignore, err = a.loadCheckedRules(ctx, f.rules); err != nil {
		return err
	}
	if a.flags.Changed("plan") {
		// An unset variable in a script must not turn a reviewed sync into one that may do anything.
		if f.planFile == "" {
			return errors.New("--plan needs a file")
		}
		if f.release.SavedPlan, err = loadPlan(f.planFile); err != nil {
			return err
		}
	}
	if f.dryRun {
		return a.dryRun(ctx, name, f.releaseFlags, (*apply.Engine).Preview)
	}
	return a.operate(ctx, name, f.releaseFlags, (*apply.Engine).Sync)
}

// dryRun shows the diff and the plan of a sync, a rollback or a delete.
func (a *app) dryRun(ctx context.Context, name string, f releaseFlags, call enginePreview) error {
	found, err := a.previewWith(ctx, name, f, call)
	if found == nil {
		return err
	}
	if err := a.show(found, render.Options{FieldManager: f.options.FieldManager}, err); err != nil {
		return err
	}
	if a.output != "json" && !found.upToDate {
		a.stdout.print("\n" + found.Plan.String())
	}
	return err
}
