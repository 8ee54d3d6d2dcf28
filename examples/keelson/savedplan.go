package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/keelson-sdk/keelson/apply"
)

// savePlan writes the plan. If there is none, it removes an older plan, which could pass for this one.
func savePlan(path string, plan *apply.SavedPlan) error {
	if plan == nil {
		// Reading a pipe such as /dev/stdout would never end.
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return nil
		}
		if _, err := loadPlan(path); err == nil {
			return os.Remove(path)
		}
		return nil
	}
	text, err := json.MarshalIndent(plan, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}

func loadPlan(path string) (plan *apply.SavedPlan, err error) {
	const planMiB = 64
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	text, err := io.ReadAll(io.LimitReader(file, planMiB<<20+1))
	if err != nil {
		return nil, err
	}
	if len(text) > planMiB<<20 {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, planMiB)
	}
	plan = &apply.SavedPlan{}
	if err := json.Unmarshal(text, plan); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return plan, nil
}
