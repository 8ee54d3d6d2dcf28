package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/fluxcd/pkg/ssa"

	"github.com/keelson-sdk/keelson/apply"
	"github.com/keelson-sdk/keelson/apply/kube"
	"github.com/keelson-sdk/keelson/hooks"
)

// deployer installs a chart, and syncs it again. None waits for health, and each
// starts with nothing cached, as a new process does.
type deployer struct{ install, again contender }

// benchSync compares library with library and program with program.
func benchSync(ctx context.Context, l *lab) error {
	c, err := l.chart("keda", 6, 2)
	if err != nil {
		return err
	}
	path, err := l.buildCommand(ctx)
	if err != nil {
		return err
	}
	s, err := l.startServer(ctx, c.name)
	if err != nil {
		return err
	}
	command, err := l.commandDeployer(s, c, path)
	if err != nil {
		return err
	}
	h, err := l.newHelm(s, c.name, c.text)
	if err != nil {
		return err
	}
	deployers := []deployer{libraryDeployer(s, c), fluxDeployer(s, c), command, {h.contender("install"), h.contender("upgrade")}}

	// The chart has cluster-wide objects, so the deployers take turns.
	var turns []contender
	for _, d := range deployers {
		turns = append(turns,
			d.install.after(func(ctx context.Context) error { return errors.Join(s.uninstall(ctx, c), s.settle(ctx)) }),
			d.again.after(func(ctx context.Context) error {
				_, err := s.read(ctx, c.objects) // the install made every object
				return errors.Join(err, s.settle(ctx))
			}))
	}
	costs, err := race(ctx, l.rounds, turns...)
	if err != nil {
		return err
	}
	var installs, syncs []cost
	for pair := range slices.Chunk(costs, 2) {
		installs, syncs = append(installs, pair[0]), append(syncs, pair[1])
	}

	l.report.table(fmt.Sprintf("%s, %d objects: nothing changed", c.name, len(c.objects)), 1, syncs...)
	l.report.atMost("writes", syncs[0].requests.writes()+syncs[2].requests.writes(), 0)
	for _, own := range []cost{syncs[0], syncs[2]} {
		l.report.atMost(own.name+", requests besides discovery", own.requests.total()-own.requests.discovery(), float64(len(c.objects)+5))
	}
	l.report.atLeast("the library, times faster than Flux", syncs[1].wall/syncs[0].wall, 2)
	l.report.atLeast("the command, times faster than helm upgrade", syncs[3].wall/syncs[2].wall, 2)
	l.report.table("First install", 1, installs...)
	l.report.atLeast("the command, times faster than helm install", installs[3].wall/installs[2].wall, 1)
	return nil
}

// after returns c with something more to do before each round.
func (c contender) after(first work) contender {
	prepare := c.prepare
	c.prepare = func(ctx context.Context) (work, error) {
		if err := first(ctx); err != nil {
			return nil, err
		}
		return prepare(ctx)
	}
	return c
}

// uninstall removes a chart's objects, and the Secrets in which deployers keep their records.
func (s *server) uninstall(ctx context.Context, c chart) error {
	records, err := s.admin.List(ctx, hooks.ListOptions{APIVersion: "v1", Kind: "Secret", Namespace: c.name})
	return errors.Join(err, s.remove(ctx, c.objects), s.remove(ctx, records))
}

// librarySync syncs with a new client and a new engine.
func librarySync(ctx context.Context, u *user, release apply.Release) (apply.Report, error) {
	client, err := kube.New(u.config)
	if err != nil {
		return apply.Report{}, err
	}
	return apply.New(client, apply.Options{}).Sync(ctx, release)
}

func libraryDeployer(s *server, c chart) deployer {
	u := s.library("keelson")
	return deployer{
		librarySyncer(u, "Keelson, install", c, results{apply.Created: len(c.objects)}),
		librarySyncer(u, "Keelson, again", c, results{apply.Unchanged: len(c.objects)}),
	}
}

func librarySyncer(u *user, name string, c chart, want results) contender {
	return contender{name: name, user: u, prepare: withInputs(c.objects, nil, func(ctx context.Context, objects, _ []*manifest) error {
		report, err := librarySync(ctx, u, apply.Release{Name: c.name, Namespace: c.name, Objects: objects, NoWait: true})
		if err != nil {
			return err
		}
		return checkReport(report, want)
	})}
}

// results says how many objects have each result.
type results map[apply.Result]int

func checkReport(report apply.Report, want results) error {
	got := results{}
	for _, obj := range report.Objects {
		got[obj.Result]++
	}
	if report.Outcome != hooks.Succeeded || !maps.Equal(got, want) {
		return fmt.Errorf("%s, want %v", report, want)
	}
	return nil
}

func fluxDeployer(s *server, c chart) deployer {
	u := s.library("flux")
	return deployer{
		fluxSyncer(u, "Flux, install", c, fluxActions{ssa.CreatedAction: len(c.objects)}),
		fluxSyncer(u, "Flux, again", c, fluxActions{ssa.UnchangedAction: len(c.objects)}),
	}
}

func fluxSyncer(u *user, name string, c chart, want fluxActions) contender {
	return contender{name: name, user: u, prepare: withInputs(c.objects, nil, func(ctx context.Context, objects, _ []*manifest) error {
		manager, err := newFlux(u)
		if err != nil {
			return err
		}
		return fluxSync(ctx, manager, objects, want)
	})}
}

func (l *lab) commandDeployer(s *server, c chart, path string) (deployer, error) {
	u, userErr := s.program("keelson-command")
	file, fileErr := l.write(c.name+".yaml", c.text)
	sync := contender{name: "keelson sync", user: u, prepare: asIs(func(ctx context.Context) error {
		_, err := u.run(ctx, path, "sync", c.name, "-n", c.name, "-f", file, "--no-wait")
		return err
	})}
	return deployer{sync, sync}, errors.Join(userErr, fileErr)
}
