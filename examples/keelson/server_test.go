package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

var clusterCommands = []string{
	"diff -f testdata/shop.yaml", "diff -f testdata/shop.yaml --release shop", "sync shop -f testdata/shop.yaml",
	"sync shop -f testdata/shop.yaml --dry-run", "delete shop", "test shop", "status shop", "cancel shop", "forget shop",
}

func serve(t *testing.T, handler http.HandlerFunc) (shell, *httptest.Server) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	kubeconfig := writeFile(t, fmt.Sprintf(`{current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: %q}}]}`, server.URL))
	return shell{t: t, flags: []string{"--kubeconfig", kubeconfig}}, server
}

func TestUnreachableCluster(t *testing.T) {
	sh, server := serve(t, nil)
	server.Close()
	for _, command := range clusterCommands {
		if o := sh.run(command, 2).complains("cannot reach the cluster at "+server.URL, "refused"); o.stdout != "" || strings.Count(o.stderr, "\n") != 1 {
			o.fail("it should say one thing, once")
		}
	}
}

func TestTimeoutBoundsASilentServer(t *testing.T) {
	sh, server := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	for _, command := range clusterCommands {
		sh.run(command+" --timeout 50ms", 2).complains("no answer from the cluster at " + server.URL)
	}
}

func TestRefusedCredentials(t *testing.T) {
	t.Parallel()
	sh, server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Unauthorized","code":401,"message":"token\u001b[2J expired"}`)
	})
	for _, command := range clusterCommands {
		sh.run(command, 2).complains(server.URL, "credentials", "expired")
	}
}

func TestServerThatIsNoCluster(t *testing.T) {
	t.Parallel()
	for _, handler := range []http.HandlerFunc{
		http.NotFound,
		func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in</html>") },
	} {
		sh, server := serve(t, handler)
		for _, command := range clusterCommands {
			// A warning does not count, since that tells of whichever request failed first.
			o := sh.run(command+" --timeout 5s", 2)
			if _, problem, _ := strings.Cut(o.stderr, "error: "); !strings.Contains(problem, server.URL) {
				o.fail("the error should name the server")
			}
		}
	}
}

func TestTimeoutBoundsAServerThatStopsInMidAnswer(t *testing.T) {
	t.Parallel()
	sh, server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	sh.run("diff -f testdata/shop.yaml --timeout 2s", 2).complains("timed out after 2s", server.URL)
	if !testing.Short() {
		sh.run("sync shop -f testdata/shop.yaml --timeout 2s", 1).complains("timed out after 2s", server.URL, "run the same command again")
	}
}

func TestOutageIsToldWithItsDeadline(t *testing.T) {
	t.Parallel()
	broken, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<html>", http.StatusBadGateway) })
	broken.run("sync shop -f testdata/shop.yaml --timeout 1s", 2).complains("warning: cannot reach the API server", "502", "trying until")
	if !testing.Short() {
		silent, _ := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		silent.run("sync shop -f testdata/shop.yaml --timeout 7s", 2).complains("warning: cannot reach the API server: no reply", "trying until")
	}
}
