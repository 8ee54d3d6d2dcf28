package simulation

import (
	"errors"
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/hooks"
)

// planChecker judges a plan, or the refusal to make one.
type planChecker struct{ *verdict }

func (c planChecker) checkRejection(err error, culprit *item) {
	var why *hooks.Diagnosis
	c.require(errors.As(err, &why) && strings.HasPrefix(why.Object.Name, culprit.name), nothingDropped, "the rejection does not name %s: %v", culprit.id, err)
}

func (c planChecker) checkAccounted(op *operation, plan *hooks.Plan) {
	var mentioned []hooks.Ref
	for _, stage := range plan.Stages() {
		for _, task := range stage.Tasks {
			mentioned = append(mentioned, task.Object)
		}
	}
	for _, why := range plan.Skipped() {
		mentioned = append(mentioned, why.Object)
	}
	for _, it := range op.items {
		c.require(slices.ContainsFunc(mentioned, it.names), nothingDropped, "the plan neither holds nor skips %s", it.id)
	}
}
