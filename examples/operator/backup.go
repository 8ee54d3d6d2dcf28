package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/keelson-sdk/keelson/hooks"
)

// backupService asks a service for a backup, which answers 202 until that is complete.
// The key names the backup, so a call that is repeated starts no second one.
func backupService(url string) hooks.RunFunc {
	return func(ctx context.Context, call hooks.FuncCall) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPut, fmt.Sprintf("%s/%s/%s", url, call.Release, call.Key), nil)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return hooks.NotYet(err.Error(), 10*time.Second)
		}
		defer func() { _ = response.Body.Close() }()
		switch response.StatusCode {
		case http.StatusOK:
			return nil
		case http.StatusAccepted:
			return hooks.NotYet("the backup is under way", 10*time.Second)
		}
		return fmt.Errorf("the backup service answered %s", response.Status)
	}
}
