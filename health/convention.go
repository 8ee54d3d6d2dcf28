package health

func byConvention(obj content, silent bool) Result {
	ready := conditionsOf(obj).get("Ready")
	switch {
	case silent:
		return Result{Status: Progressing}
	case ready.isTrue():
		return ready.as(Healthy)
	case ready.exists():
		return ready.as(Progressing)
	}
	return Result{Status: Healthy, Reason: ReasonNotChecked, Message: "its status follows no known convention"}
}
