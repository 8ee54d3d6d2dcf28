package health

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/keelson-sdk/keelson/internal/object"
)

// byCounters reads the counters of a status, or of one part of it, which has no spec.
func byCounters(spec, status content) Result {
	return worst(byReplicas(spec, status), byReadyCounts(status))
}

// byReplicas reads counters that are modelled on those of a built-in workload.
func byReplicas(spec, status content) Result {
	wanted, stated := object.Int(status, "desiredNumberScheduled")
	if !stated {
		wanted, stated = object.Int(spec, "replicas")
	}
	total := count(status, "replicas")
	if !stated {
		wanted = total
	}
	var result Result
	for _, name := range [...]string{"readyReplicas", "availableReplicas", "numberReady", "numberAvailable", "updatedReplicas", "updatedReadyReplicas", "updatedNumberScheduled"} {
		have, reported := object.Int(status, name)
		switch {
		case !reported, strings.HasPrefix(name, "updated") && holdsBackUpdates(object.Map(spec, "updateStrategy")):
		case have < wanted:
			return progressing("%s is %d of %d", name, have, wanted)
		case name == "updatedReplicas" && have < total:
			return progressing("%d old replicas have yet to stop", total-have)
		case name == "updatedReplicas" || name == "updatedNumberScheduled": // updated is not yet working
		case result.Status == "" && wanted > 0:
			result = healthy("%s is %d of %d", name, have, wanted)
		}
	}
	// A counter at zero is often left out.
	if unavailable := count(status, "unavailableReplicas"); unavailable > 0 {
		return progressing("unavailableReplicas is %d", unavailable)
	}
	return result
}

// byUpdatedAlone is for a status that gave no other verdict: a workload that
// counts its updated replicas leaves out the ready ones while there are none.
func byUpdatedAlone(status content) Result {
	if count(status, "updatedReplicas")+count(status, "updatedNumberScheduled") > 0 {
		return progressing("no replica is reported ready")
	}
	return Result{}
}

// byReadyCounts compares each counter such as readyMembers with its total, desiredMembers or members.
func byReadyCounts(fields content) Result {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		noun, isReady := strings.CutPrefix(name, "ready")
		ready, isCount := object.Int(fields, name)
		if !isReady || !isCount {
			continue
		}
		plain := cmp.Or(noun, "size")
		total := cmp.Or(count(fields, "desired"+noun), count(fields, strings.ToLower(plain[:1])+plain[1:]), count(fields, "total"+noun))
		if ready < total {
			return progressing("%s is %d of %d", name, ready, total)
		}
	}
	return Result{}
}

// holdsBackUpdates says whether some replicas are meant to stay on the old revision.
func holdsBackUpdates(strategy content) bool {
	for _, fields := range [...]content{strategy, object.Map(strategy, "rollingUpdate")} {
		if count(fields, "partition") > 0 || object.String(fields, "partition") != "" {
			return true
		}
	}
	return object.String(strategy, "type") == "OnDelete"
}
