package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

func benchCommand(ctx context.Context, l *lab) error {
	c, err := l.chart("kube-prometheus-stack", 20, 5)
	if err != nil {
		return err
	}
	path, err := l.buildCommand(ctx)
	if err != nil {
		return err
	}
	s, _, _, err := l.deploy(ctx, c)
	if err != nil {
		return err
	}
	const marker = "edited.invalid/"
	same, sameErr := l.write("same.yaml", c.text)
	edited, editedErr := l.write("edited.yaml", editImage(c, marker))
	u, userErr := s.program("command")
	if err := errors.Join(sameErr, editedErr, userErr); err != nil {
		return err
	}

	var contenders []contender
	for _, command := range []struct{ name, program, flags string }{
		{"keelson diff", path, ""},
		{"kubectl diff --server-side", "kubectl", "--server-side"},
		{fmt.Sprintf("the same, %d at once", concurrency), "kubectl", fmt.Sprint("--server-side --concurrency ", concurrency)},
	} {
		diff := func(ctx context.Context, file string) (string, error) {
			args := []string{"diff", "--field-manager", fieldManager, "-f", file}
			return u.run(ctx, command.program, append(args, strings.Fields(command.flags)...)...)
		}
		// Each must see an edit. This also fills kubectl's cache of discovery.
		printed, err := diff(ctx, edited)
		if exit := (*exec.ExitError)(nil); !errors.As(err, &exit) || exit.ExitCode() != 1 || !strings.Contains(printed, marker) {
			return errors.Join(fmt.Errorf("%s did not report an edited image", command.name), err)
		}
		contenders = append(contenders, contender{name: command.name, user: u, prepare: asIs(func(ctx context.Context) error {
			_, err := diff(ctx, same) // a difference gives exit status 1
			return err
		})})
	}
	costs, err := race(ctx, l.rounds, contenders...)
	if err != nil {
		return err
	}
	l.report.table(fmt.Sprintf("%s, %d objects", c.name, len(c.objects)), 1, costs...)
	l.report.atLeast("times faster than kubectl at its best", min(costs[1].wall, costs[2].wall)/costs[0].wall, 8)
	return nil
}

// editImage returns a chart's text with a prefix on the image of its first Deployment.
func editImage(c chart, prefix string) string {
	for _, deployment := range ofKind(c.objects, "Deployment") {
		if image, ok := firstContainer(deployment)["image"].(string); ok {
			return strings.ReplaceAll(c.text, image, prefix+image)
		}
	}
	return c.text
}
