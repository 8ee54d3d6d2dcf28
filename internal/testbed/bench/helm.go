package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// helm runs the helm program on one release.
type helm struct {
	*user
	release, folder string
}

// newHelm wraps rendered manifests in a chart. They are a file and not a
// template, so that Helm has next to nothing to render.
func (l *lab) newHelm(s *server, release, text string) (helm, error) {
	u, err := s.program("helm")
	if err != nil {
		return helm{}, err
	}
	return l.helmChart(u, release, release, text)
}

// helmChart writes a chart under a name of its own, so that one release can have several.
func (l *lab) helmChart(u *user, name, release, text string) (helm, error) {
	folder := "charts/" + name + "/"
	_, manifestsErr := l.write(folder+"manifests.yaml", text)
	_, templateErr := l.write(folder+"templates/all.yaml", `{{ .Files.Get "manifests.yaml" }}`)
	path, chartErr := l.write(folder+"Chart.yaml", "apiVersion: v2\nversion: 1.0.0\nname: "+release+"\n")
	return helm{u, release, filepath.Dir(path)}, errors.Join(manifestsErr, templateErr, chartErr)
}

func (h helm) contender(verb string) contender {
	return contender{name: "helm " + verb, user: h.user, prepare: asIs(h.do(verb))}
}

// do installs or upgrades. Helm waits for hooks and for nothing else, and its rate limit is lifted.
func (h helm) do(verb string) work {
	return func(ctx context.Context) error {
		printed, err := h.run(ctx, "helm", verb, h.release, h.folder, "--namespace", h.release, "--qps", "10000", "--burst-limit", "10000")
		if err == nil && !strings.Contains(printed, "STATUS: deployed") {
			err = fmt.Errorf("the release is not deployed: %s", printed)
		}
		return err
	}
}
