package simulation

import (
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson-sdk/keelson/apply/applytest"
	"github.com/keelson-sdk/keelson/hooks"
)

// falseAnswer may return what a client gives when its credential has expired, or
// when a gateway replies in the API server's place. Such answers come in bursts.
func (d *driver) falseAnswer(call applytest.Call) error {
	perMille := 12
	if d.inBurst {
		perMille = 500
	}
	if d.inBurst = d.fault(d.now.passing, perMille, "false answer"); !d.inBurst {
		return nil
	}
	code := pick(d.dice, http.StatusUnauthorized, http.StatusOK, http.StatusBadRequest, http.StatusForbidden, http.StatusForbidden,
		http.StatusNotFound, http.StatusNotFound, http.StatusConflict, http.StatusBadGateway)
	d.coverage[fmt.Sprint("false answer: ", code)]++
	d.lostContact = true
	if call.Verb == applytest.List {
		d.unanswered = append(d.unanswered, call.Ref)
	}
	switch code {
	case http.StatusUnauthorized:
		return apierrors.NewUnauthorized("the token has expired")
	case http.StatusOK:
		return errors.New("invalid character '<' looking for beginning of value")
	}
	// This is what client-go makes of a body that is not a Status.
	return apierrors.NewGenericServerResponse(code, string(call.Verb), schema.GroupResource{Resource: call.Ref.Kind}, call.Ref.Name, "<html></html>", 0, true)
}

// falseAnswerOfStore is falseAnswer for a host's store that talks to the cluster with a client of its own.
func (d *driver) falseAnswerOfStore(verb applytest.Verb) error {
	err := d.falseAnswer(applytest.Call{Verb: verb, Ref: hooks.Ref{Kind: "Secret", Name: "record"}})
	if err != nil {
		d.note("%s: the store's %s gets: %v", d, verb, err)
		d.disturbed, d.refused = true, true
	}
	return err
}
