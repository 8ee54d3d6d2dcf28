package main

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/keelson-sdk/keelson/internal/testbed/controlplane"
)

// user is one contender's access to the server: every right, and no rate limit.
// A library's requests are counted at its transport, and a program's in the
// server's audit record.
type user struct {
	name   string
	server *server

	config  *rest.Config
	counter controlplane.Counter

	kubeconfig string
	// taken is how much of the audit record has been counted.
	taken int
}

func (s *server) library(name string) *user { return s.libraryWith(name, s.AdminConfig(name)) }

func (s *server) libraryWith(name string, config *rest.Config) *user {
	u := &user{name: name, server: s}
	u.config = u.counter.Wrap(config)
	u.config.WarningHandler = rest.NoWarnings{}
	return u
}

func (s *server) program(name string) (*user, error) { return s.programWith(name, s.AdminConfig(name)) }

func (s *server) programWith(name string, config *rest.Config) (*user, error) {
	kubeconfig, err := s.WriteKubeconfig(config)
	return &user{name: name, server: s, kubeconfig: kubeconfig}, err
}

func (u *user) isProgram() bool { return u.kubeconfig != "" }

// run runs a program as the user. It sees nothing of the caller's clusters, settings or plugins.
func (u *user) run(ctx context.Context, program string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, program, args...)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + u.server.home, "KUBECONFIG=" + u.kubeconfig}
	return output(command)
}

// takeRequests returns the requests since the last call.
func (u *user) takeRequests(ctx context.Context) (traffic, error) {
	if u == nil {
		return nil, nil
	}
	if !u.isProgram() {
		defer u.counter.Reset()
		return u.counter.Requests(), nil
	}
	audit, err := u.server.ReadAudit(ctx)
	if err != nil {
		return nil, err
	}
	var requests traffic
	for _, entry := range audit[u.taken:].By(u.name) {
		address, err := url.Parse(entry.URI)
		if err != nil {
			return nil, err
		}
		request := controlplane.Request{Method: entry.Verb, URL: *address}
		if slices.Contains([]string{"get", "list", "watch"}, entry.Verb) {
			request.Method = http.MethodGet
		}
		requests = append(requests, request)
	}
	u.taken = len(audit)
	return requests, nil
}
