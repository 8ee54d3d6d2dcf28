package main

import (
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson-sdk/keelson/internal/testbed/controlplane"
)

// runAsShown runs a command as the manual gives it, with the files in testdata.
func (s shell) runAsShown(command string, wantStatus int) string {
	s.t.Helper()
	o := s.run(regexp.MustCompile(`\S+\.yaml`).ReplaceAllString(command, "testdata/$0"), wantStatus)
	return o.stdout + o.stderr
}

func checkTranscript(t *testing.T, page, command, output string) {
	t.Helper()
	if want := "```console\n$ keelson " + command + "\n" + output + "```\n"; !strings.Contains(readFile(t, page), want) {
		t.Errorf("%s should show:\n%s", page, want)
	}
}

func TestManualShowsARealOfflineDiff(t *testing.T) {
	const command = "diff -f shop-next.yaml --base shop.yaml"
	checkTranscript(t, "../../docs/command.md", command, shell{t: t}.runAsShown(command, 1))
}

func TestReadmeShowsARealDiffAndFailure(t *testing.T) {
	sh, cluster, ns := inNewNamespace(t)
	// Which waits are seen depends on timing. A terminal shows them only while they last.
	waits := regexp.MustCompile(`(?m)^waiting .*\n`)
	check := func(command string) {
		t.Helper()
		output := strings.ReplaceAll(sh.runAsShown(command, 1), ns, "shop")
		checkTranscript(t, "../../README.md", command, waits.ReplaceAllString(output, ""))
	}

	sh.run("sync shop -f testdata/shop.yaml", 0)
	check("diff --release shop -n shop -f shop-next.yaml")

	cluster.Script(ns, func(*unstructured.Unstructured) controlplane.Behavior {
		return controlplane.Behavior{ExitCode: 3, Log: "table orders is locked\n"}
	})
	check("sync shop -n shop -f shop-next.yaml --prune")
}
