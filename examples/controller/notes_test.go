package main

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

func TestRestGrowsUntilSettled(t *testing.T) {
	var n notes
	key := types.NamespacedName{Namespace: "shop", Name: "web"}
	if n.restLeft(key) > 0 {
		t.Error("an unknown Bundle is resting")
	}
	var rests []time.Duration
	for range 12 {
		rests = append(rests, n.rest(key))
	}
	if rests[0] != shortestRest || rests[1] != 2*shortestRest || rests[11] != longestRest {
		t.Errorf("the rests are %v", rests)
	}
	n.settle(key)
	if rest := n.rest(key); rest != shortestRest {
		t.Errorf("after settling, the rest is %v", rest)
	}
}
