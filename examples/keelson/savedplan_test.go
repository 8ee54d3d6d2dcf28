package main

import (
	"os"
	"strings"
	"testing"
)

func TestAnEmptyPlanFlagIsRefused(t *testing.T) {
	sh, server := serve(t, nil)
	server.Close()
	sh.run("sync shop -f testdata/shop.yaml --plan=", 2).complains("--plan needs a file")
	sh.run("diff --release shop -f testdata/shop.yaml --save-plan=", 2).complains("--save-plan needs a file")
}

func TestAnOversizedPlanIsRefused(t *testing.T) {
	sh, server := serve(t, nil)
	server.Close()
	plan := writeFile(t, `{"format":1,"release":"default/shop","objects":[`+strings.Repeat("{},", 2_000_001)+`{}]}`)
	sh.run("sync shop -f testdata/shop.yaml --plan "+plan, 2).complains(plan, "more than 2000000 entries")
	if err := os.Truncate(plan, 65<<20); err != nil {
		t.Fatal(err)
	}
	sh.run("sync shop -f testdata/shop.yaml --plan "+plan, 2).complains(plan, "larger than 64 MiB")
}
