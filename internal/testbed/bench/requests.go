package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/keelson-sdk/keelson/apply"
)

const configMapYAML = `apiVersion: v1
kind: ConfigMap
metadata: {name: settings-%d, namespace: %s}
data: {level: %s}
`

// benchRequests counts what a new client sends to a real server, discovery included.
// Counts do not depend on the machine, so it takes one round.
func benchRequests(ctx context.Context, l *lab) error {
	const namespace = "settings"
	c, err := l.chart("keda", 6, 2)
	if err != nil {
		return err
	}
	s, err := l.startServer(ctx, namespace, c.name)
	if err != nil {
		return err
	}
	if err := l.countConfigMaps(ctx, s, namespace); err != nil {
		return err
	}
	return l.countInstalls(ctx, s, c)
}

func (l *lab) countConfigMaps(ctx context.Context, s *server, namespace string) error {
	const count = 1000
	documents := make([]string, count)
	for i := range documents {
		documents[i] = fmt.Sprintf(configMapYAML, i, namespace, "info")
	}
	first, firstErr := parseChart(namespace, joinDocuments(documents))
	documents[count/2] = fmt.Sprintf(configMapYAML, count/2, namespace, "debug")
	edited, editedErr := parseChart(namespace, joinDocuments(documents))
	if err := errors.Join(firstErr, editedErr); err != nil {
		return err
	}
	u := s.library("keelson")
	costs, err := race(ctx, 1,
		librarySyncer(u, "install", first, results{apply.Created: count}),
		librarySyncer(u, "nothing changed", first, results{apply.Unchanged: count}),
		librarySyncer(u, "one changed", edited, results{apply.Updated: 1, apply.Unchanged: count - 1}),
	)
	if err != nil {
		return err
	}
	l.report.table("1,000 ConfigMaps", 1, costs...)
	for i, limit := range []float64{2100, 15, 30} {
		l.report.atMost("requests, "+costs[i].name, costs[i].requests.total(), limit)
	}
	return nil
}

// countInstalls compares program with program.
func (l *lab) countInstalls(ctx context.Context, s *server, c chart) error {
	path, err := l.buildCommand(ctx)
	if err != nil {
		return err
	}
	command, commandErr := l.commandDeployer(s, c, path)
	h, helmErr := l.newHelm(s, c.name, c.text)
	if err := errors.Join(commandErr, helmErr); err != nil {
		return err
	}
	installs := []contender{command.install, h.contender("install")}
	for i, install := range installs {
		installs[i] = install.checkedBy(func(ctx context.Context) error {
			_, err := s.read(ctx, c.objects)
			return errors.Join(err, s.uninstall(ctx, c))
		})
	}
	costs, err := race(ctx, 1, installs...)
	if err != nil {
		return err
	}
	l.report.table(fmt.Sprintf("%s, %d objects: first install", c.name, len(c.objects)), 1, costs...)
	l.report.atMost("requests, against Helm's", costs[0].requests.total(), costs[1].requests.total())
	return nil
}
