package diagnose

// notDeleting is an object that nobody has deleted.
func notDeleting() cause {
	return cause{reason: "NotDeleting", appliesTo: situation.isNotDeleting, detect: detectNotDeleting}
}

func detectNotDeleting(_ *analysis, o *object) []finding {
	return blame(o, "its deletion has not begun")
}
