// Bench measures Keelson beside its peers, on the same objects and the same real
// API server, and prints each ratio next to its target. Every contender's answer
// is checked, and a wrong one fails the run. A missed target does not.
//
//	make bench
//	make bench BENCHFLAGS='-only corpus,sync -rounds 9'
//
// It reads rendered charts from $KEELSON_CORPUS/charts, and generates objects if
// that variable is unset. docs/performance.md has the method and the figures.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

type benchmark struct {
	name, about string
	run         func(context.Context, *lab) error
}

func benchmarks() []benchmark {
	return []benchmark{
		{"corpus", "diff of unchanged objects, and its dry runs", benchCorpus},
		{"deployment", "diff of a scaled Deployment, and of one with a new image", benchDeployment},
		{"fleet", "one pass over 87 applications under status churn", benchFleet},
		{"sync", "first install of a chart, and a sync with nothing changed", benchSync},
		{"requests", "requests for 1,000 ConfigMaps, and for a chart's install", benchRequests},
		{"roundtrips", "requests one after another, for 50 objects and 4 hooks", benchRoundTrips},
		{"latency", "install, no change and upgrade with 50 ms added to each request", benchLatency},
		{"manyhooks", "requests for 250 supporting hooks and 250 Jobs", benchManyHooks},
		{"waiting", "CPU of a step that only waits, in a release of 5,000 objects", benchWaiting},
		{"hooks", "five waves of instant hook Jobs, second run", benchHooks},
		{"command", "keelson diff of a large chart, whole process", benchCommand},
		{"plans", "planning, from 1,000 to 10,000 objects", benchPlans},
		{"growth", "all else, from 1,000 to 10,000 objects or list items", benchGrowth},
		{"footprint", "size and start-up of importing programs", benchFootprint},
	}
}

func main() {
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	log.SetLogger(logr.Discard())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	options := options{corpus: os.Getenv("KEELSON_CORPUS")}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	only := flags.String("only", "", "run only these `benchmarks`, separated by commas:"+describe(benchmarks()))
	flags.IntVar(&options.rounds, "rounds", 5, "how many times each contender is measured; the median counts")
	flags.StringVar(&options.profile, "cpuprofile", "", "write a CPU profile to `file`, with each contender's name as the tag \"contender\"")
	flags.BoolVar(&options.verbose, "v", false, "list each contender's requests")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 || options.rounds < 1 {
		return errors.New("there are no arguments but flags, and -rounds is at least 1")
	}
	chosen, err := choose(*only)
	if err != nil {
		return err
	}

	l, err := openLab(options, out)
	if err != nil {
		return err
	}
	var errs []error
	for _, b := range chosen {
		l.report.heading(b.name, b.about)
		if err := l.run(ctx, b); err != nil {
			l.report.note("FAILED: %v", err)
			errs = append(errs, fmt.Errorf("%s: %w", b.name, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	l.report.summary()
	return errors.Join(append(errs, l.close())...)
}

func choose(only string) ([]benchmark, error) {
	all := benchmarks()
	if only == "" {
		return all, nil
	}
	var chosen []benchmark
	for name := range strings.SplitSeq(only, ",") {
		i := slices.IndexFunc(all, func(b benchmark) bool { return b.name == name })
		if i < 0 {
			return nil, fmt.Errorf("no benchmark is called %q; there are:%s", name, describe(all))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

func describe(all []benchmark) string {
	var text strings.Builder
	for _, b := range all {
		fmt.Fprintf(&text, "\n  %-11s%s", b.name, b.about)
	}
	return text.String()
}
