formatVersion: 1
kind: KnownIssues
knownIssues: []
