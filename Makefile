# "make" lists the targets. Programs are installed on first use, under
# ${XDG_CACHE_HOME:-$HOME/.cache}/keelson.

# The newest client-go and apimachinery that Keelson is tested with. The nested
# modules require the same, so that they share compiled packages.
LATEST_K8S := v0.37.2

# Tests on a control plane mostly wait, so a few run at once even on two cores;
# but each package starts its own, so no more do on many cores.
PARALLEL ?= -p 3 -parallel 4
# More flags for "go test", such as TESTFLAGS='-run Prune -v'.
TESTFLAGS ?=
# "make vet" vets. Here it would analyse every dependency a second time.
GO_TEST := go test -vet=off -count=1 -timeout 15m $(PARALLEL) $(TESTFLAGS)

NESTED := $(sort $(patsubst ./%/go.mod,%,$(shell find . -name '.?*' -prune -o -name testdata -prune -o -path './*/go.mod' -print)))
MODULES := . $(NESTED)

# $(call each,MODULES,COMMAND) runs the command in every module, and fails at the end if any did.
each = status=0; for module in $(1); do echo "== $$module"; (cd $$module && $(2)) || status=1; done; exit $$status

.PHONY: help tools test test-latest vet lint tidy tidy-check api-check api-baseline pin consume-check bench

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F '|' '{ printf "make %-13s %s\n", $$1, $$2 }'

tools: ## install every program that the other targets need
	@status=0; for tool in k8s k8s-1.30 peers golangci-lint apidiff; do .ci/install $$tool || status=1; done; exit $$status

test: ## test every module, on real control planes too
	@.ci/with-programs .ci/test '$(NESTED)' $(GO_TEST)

test-latest: ## build and test with the newest supported client-go
	@.ci/with-programs .ci/test-latest $(LATEST_K8S) $(GO_TEST)

vet: ## run go vet on every module
	@$(call each,$(MODULES),go vet ./...)

# The linter analyses every dependency on its first run, a fifth faster if it collects garbage less often.
lint: export GOGC ?= 400
lint: export GOMEMLIMIT ?= 4GiB
lint: ## run golangci-lint on every module, with the import rules
	@bin=$$(.ci/install golangci-lint) || exit; \
	$(call each,$(MODULES),"$$bin/golangci-lint" run --allow-serial-runners --config "$(CURDIR)/.golangci.yml" ./...)

tidy: ## tidy every go.mod
	@$(call each,$(MODULES),go mod tidy)

tidy-check: ## fail if a go.mod is not tidy
	@$(call each,$(MODULES),go mod tidy -diff)

api-check: ## fail if the exported API breaks the baseline
	@.ci/api check

api-baseline: ## record the exported API as the baseline
	@.ci/api baseline

pin: ## make apply/ctrlclient require the library as of the last commit
	@.ci/pin

consume-check: ## get the committed modules as a host would, and run them
	@.ci/consume

bench: ## measure Keelson beside its peers; flags go in BENCHFLAGS
	@.ci/with-programs go run -C internal/testbed/bench . $(BENCHFLAGS)
