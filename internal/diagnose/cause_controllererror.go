package diagnose

import (
	"cmp"
	"strings"
)

// controllerError is any other error that the object's controller reports.
func controllerError() cause {
	return cause{
		reason:    "ControllerError",
		appliesTo: situation.isNextToGo,
		detect:    detectControllerError,
		fallback:  true,
	}
}

func detectControllerError(a *analysis, o *object) []finding {
	failure := cmp.Or(o.Error, errorInCondition(o))
	if failure == "" {
		return nil
	}
	steps := []step{advice("Fix what that error names, and the controller will try again.")}
	steps = append(steps, a.readLogs(o)...)
	return blame(o, "its controller fails to delete it: "+failure, steps...)
}

// errorInCondition leaves out a message that only refers the reader to the logs.
func errorInCondition(o *object) string {
	condition := abnormalCondition(o)
	isError := strings.Contains(condition.Reason, "Error") || strings.Contains(condition.Reason, "Failed")
	if !isError || strings.Contains(condition.Message, "logs") {
		return ""
	}
	return condition.Message
}
