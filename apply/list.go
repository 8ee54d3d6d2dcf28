package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson-sdk/keelson/hooks"
	"github.com/keelson-sdk/keelson/internal/parallel"
)

// Summary is one release in a list. It describes the last sync or delete, and holds no Secret value.
type Summary struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// Number is that of the present [Revision]. It is zero if the release has no history.
	Number    int             `json:"number,omitempty"`
	Revision  string          `json:"revision,omitempty"`
	Operation hooks.Operation `json:"operation,omitempty"`
	// Outcome is empty while the run is under way.
	Outcome hooks.Outcome `json:"outcome,omitempty"`
	// Time is when the run began.
	Time time.Time `json:"time,omitzero"`
	// Error says why the record cannot be read. Only Name and Namespace are set then.
	Error string `json:"error,omitempty"`
}

// List returns the releases of a namespace, or of all if that is empty, in order
// of namespace and name. It reads each record that the Store lists. If the Store is
// not a [StoreLister], the error is [errors.ErrUnsupported].
func (e *Engine) List(ctx context.Context, namespace string) ([]Summary, error) {
	store, err := e.store()
	if err == nil && namespace != "" {
		err = checkNamespace(namespace)
	}
	if err != nil {
		return nil, err
	}
	lister, canList := store.(StoreLister)
	if !canList {
		return nil, fmt.Errorf("listing releases: the Store is not a StoreLister: %w", errors.ErrUnsupported)
	}
	gateway := connect(e.client, e.gatewayOptions(Release{Namespace: namespace}, inspecting))
	var keys []types.NamespacedName
	err = gateway.Try(ctx, func() (err error) {
		keys, err = lister.List(ctx, namespace)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("listing releases: %w", err)
	}
	summaries, errs := make([]Summary, len(keys)), make([]error, len(keys))
	parallel.Each(len(keys), e.opts.Concurrency, func(i int) {
		summaries[i], errs[i] = summarize(ctx, &keeper{store: store, gateway: gateway, release: keys[i]})
	})
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	summaries = slices.DeleteFunc(summaries, func(s Summary) bool { return s.Name == "" })
	slices.SortFunc(summaries, func(a, b Summary) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return summaries, nil
}

// summarize returns the zero Summary for a release that has gone since it was listed, and for a part of
// a snapshot, which only its content tells from a release. One damaged record hides no other.
func summarize(ctx context.Context, k *keeper) (Summary, error) {
	summary := Summary{Name: k.release.Name, Namespace: k.release.Namespace}
	stored, err := k.fetch(ctx)
	if isPart(stored.Data) {
		return Summary{}, nil
	} else if err == nil {
		err = k.decode(stored)
	}
	switch {
	case errors.Is(err, ErrBadRecord):
		summary.Error = err.Error()
		return summary, nil
	case err != nil || !k.exists():
		return Summary{}, err
	}
	state := k.record.Main.State
	summary.Revision, summary.Operation, summary.Outcome, summary.Time = state.Revision, state.Operation, state.Outcome, state.StartedAt.UTC()
	if present := k.record.History.present(); present != nil {
		summary.Number = present.Number
	}
	return summary, nil
}
