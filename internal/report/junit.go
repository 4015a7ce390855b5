package report

import (
	"encoding/xml"
	"fmt"

	"github.com/capsize-e2e/capsize/framework"
)

type junitSuites struct {
	XMLName xml.Name   `xml:"testsuites"`
	Suite   junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    float64       `xml:"time,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes the file that Ginkgo would, under the name that CI systems look for.
func (r Report) WriteJUnit(dir string) error {
	suite := junitSuite{
		Name:     "capsize",
		Failures: r.Count(framework.Fail),
		Errors:   r.Count(framework.Inconclusive),
		Skipped:  r.Count(framework.Skipped),
	}
	for _, result := range r.Results {
		suite.Cases = append(suite.Cases, newJUnitCase(result))
	}
	if r.Error != "" {
		environment := junitCase{Name: "environment", Class: "capsize", Error: &junitMessage{Message: r.Error}}
		suite.Cases = append(suite.Cases, environment)
		suite.Errors++
	}
	suite.Tests = len(suite.Cases)
	data, err := xml.MarshalIndent(junitSuites{Suite: suite}, "", "  ")
	if err != nil {
		return fmt.Errorf("encoding JUnit: %w", err)
	}
	return write(dir, junitFile, append([]byte(xml.Header), data...))
}

func newJUnitCase(result framework.Result) junitCase {
	c := junitCase{Name: result.Scenario, Class: result.Provider, Time: result.Seconds}
	message := &junitMessage{Message: result.Reason, Text: Details(result)}
	switch result.Verdict {
	case framework.Fail:
		c.Failure = message
	case framework.Inconclusive:
		c.Error = message
	case framework.Skipped:
		c.Skipped = message
	default:
		c.Output = message.Text
	}
	return c
}
