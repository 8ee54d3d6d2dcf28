package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/ssa"
	"k8s.io/client-go/rest"

	"github.com/keelson-sdk/keelson/apply"
)

const (
	latency = 50 * time.Millisecond
	// Most of each time is the fixed delay, so more rounds would add little but minutes.
	mostLatencyRounds = 3
)

// benchLatency deploys one chart to a server that is 50 ms away.
//
// To keep it fair, all three go through the same kind of proxy to the same server, take
// turns, have no rate limit and do not wait for health. Keelson and Flux start each
// sync with a new client, so they pay for discovery as Helm does. Flux gets Keelson's
// concurrency; Helm has no such setting. Helm alone is a program, so the time that
// it needs to start and exit is taken off its own.
func benchLatency(ctx context.Context, l *lab) error {
	c, err := l.chart("keda", 6, 2)
	if err != nil {
		return err
	}
	next, edited, err := withOneNewImage(c)
	if err != nil {
		return err
	}
	s, err := l.startServer(ctx, c.name)
	if err != nil {
		return err
	}
	distant := map[string]*rest.Config{}
	for _, name := range []string{"keelson", "flux", "helm"} {
		proxy, err := startDelayingProxy(s.AdminConfig(name), latency)
		if err != nil {
			return err
		}
		defer proxy.stop()
		distant[name] = proxy.clientConfig()
	}
	own, flux := s.libraryWith("keelson", distant["keelson"]), s.libraryWith("flux", distant["flux"])
	program, programErr := s.programWith("helm", distant["helm"])
	h, chartErr := l.helmChart(program, "first", c.name, c.text)
	hNext, nextErr := l.helmChart(program, "next", c.name, next.text)
	if err := errors.Join(programErr, chartErr, nextErr); err != nil {
		return err
	}

	n := len(c.objects)
	deployers := []struct{ install, again, upgrade contender }{{
		librarySyncer(own, "Keelson", c, results{apply.Created: n}),
		librarySyncer(own, "Keelson", c, results{apply.Unchanged: n}),
		librarySyncer(own, "Keelson", next, results{apply.Updated: 1, apply.Unchanged: n - 1}),
	}, {
		fluxSyncer(flux, "Flux", c, fluxActions{ssa.CreatedAction: n}),
		fluxSyncer(flux, "Flux", c, fluxActions{ssa.UnchangedAction: n}),
		fluxSyncer(flux, "Flux", next, fluxActions{ssa.ConfiguredAction: 1, ssa.UnchangedAction: n - 1}),
	}, {
		h.contender("install"), h.contender("upgrade"), hNext.contender("upgrade"),
	}}
	turns := []contender{{name: "helm version", user: program, prepare: asIs(func(ctx context.Context) error {
		_, err := program.run(ctx, "helm", "version")
		return err
	})}}
	for _, d := range deployers {
		turns = append(turns,
			d.install.after(func(ctx context.Context) error { return errors.Join(s.uninstall(ctx, c), s.settle(ctx)) }).
				checkedBy(func(ctx context.Context) error { _, err := s.read(ctx, c.objects); return err }),
			d.again.after(s.settle),
			d.upgrade.checkedBy(func(ctx context.Context) error { return s.checkImage(ctx, edited) }))
	}
	rounds := min(l.rounds, mostLatencyRounds)
	costs, err := race(ctx, rounds, turns...)
	if err != nil {
		return err
	}

	helmStart, byDeployer := costs[0].wall, slices.Collect(slices.Chunk(costs[1:], 3))
	l.report.note("Medians of %d rounds. CPU includes the proxy's. Helm takes %s to start and exit, which the ratios leave out.",
		rounds, duration(helmStart))
	for i, row := range []struct {
		name   string
		target float64
	}{{"first install", 1.5}, {"nothing changed", 3}, {"one object changed", 2}} {
		ofKeelson, ofFlux, ofHelm := byDeployer[0][i], byDeployer[1][i], byDeployer[2][i]
		l.report.table(fmt.Sprintf("%s, %d objects: %s", c.name, n, row.name), 1, ofKeelson, ofFlux, ofHelm)
		l.report.atLeast("times faster than the faster of Flux and Helm", min(ofFlux.wall, ofHelm.wall-helmStart)/ofKeelson.wall, row.target)
	}
	return nil
}

// withOneNewImage returns a chart in which the first Deployment has another image, and that Deployment.
func withOneNewImage(c chart) (chart, *manifest, error) {
	i := slices.IndexFunc(c.objects, func(obj *manifest) bool { return obj.GetKind() == "Deployment" })
	if i < 0 {
		return chart{}, nil, fmt.Errorf("chart %s has no Deployment", c.name)
	}
	documents, image := splitDocuments(c.text), fmt.Sprint(firstContainer(c.objects[i])["image"])
	documents[i] = strings.ReplaceAll(documents[i], image, "edited.invalid/"+image)
	next, err := parseChart(c.name, joinDocuments(documents))
	if err != nil {
		return chart{}, nil, err
	}
	return next, next.objects[i], nil
}

func (s *server) checkImage(ctx context.Context, deployment *manifest) error {
	live, err := s.read(ctx, []*manifest{deployment})
	if err != nil {
		return err
	}
	if got, want := firstContainer(live[0])["image"], firstContainer(deployment)["image"]; got != want {
		return fmt.Errorf("the image of %s is %v, want %v", deployment.GetName(), got, want)
	}
	return nil
}
