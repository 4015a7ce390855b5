package diagnosis_test

import (
	"encoding/json"
	"fmt"

	"github.com/capsize-e2e/capsize/diagnosis"
)

func ExampleDiagnosis_Roots() {
	// What `capsize explain -o json` prints, or a result's diagnosis in report.json.
	const output = `{"trees": [{"object": "Cluster ns/c", "waitsFor": [
		{"object": "Machine ns/m",
		 "causes": [{"reason": "OwnerGone", "message": "its owner, MachineSet s, is gone"}]}]}]}`
	var d diagnosis.Diagnosis
	if err := json.Unmarshal([]byte(output), &d); err != nil {
		fmt.Println(err)
	}
	for _, root := range d.Roots() {
		fmt.Println(root.Object, root.Causes[0].Reason)
	}
	// Output: Machine ns/m OwnerGone
}
