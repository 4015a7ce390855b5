// Command stubborn is a manager with the habits of real ones: it insists on port 9443 and the default
// certificate folder, has no health check, and elects a leader unless told not to. Its webhook refuses
// everything, with a message that shows what it was given. As "stubborn cloud ADDRESS" it is a helper, and as
// "stubborn list" an inventory.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
)

func main() {
	flag.Int("webhook-port", 9443, "listed, and ignored")
	elect := flag.Bool("leader-elect", true, "works only in a pod")
	credentials := flag.String("credentials", "", "a file")
	flag.Parse()

	var err error
	switch {
	case flag.Arg(0) == "cloud":
		err = serveCloud(flag.Arg(1))
	case flag.Arg(0) == "list":
		err = list()
	case *elect:
		err = errors.New("unable to find leader election namespace: not running in-cluster")
	default:
		err = serveWebhook(*credentials)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func serveCloud(address string) error {
	log.Println("the cloud is up")
	http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		log.Println("asked by the", r.URL.Query().Get("by"))
		fmt.Fprint(w, "[]")
	})
	http.HandleFunc("/die", func(http.ResponseWriter, *http.Request) { log.Fatal("out of memory") })
	return http.ListenAndServe(address, nil)
}

func askCloud(by string) (string, error) {
	response, err := http.Get(os.Getenv("CLOUD_URL") + "?by=" + by)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func list() error {
	resources, err := askCloud("inventory")
	fmt.Println(resources)
	return err
}

func serveWebhook(credentialsFile string) error {
	credentials, fileErr := os.ReadFile(credentialsFile)
	resources, cloudErr := askCloud("manager")
	if err := cmp.Or(fileErr, cloudErr); err != nil {
		return err
	}
	message := fmt.Sprintf("%s has %s, %s, %s and %s",
		os.Getenv("POD_NAMESPACE"), credentials, os.Getenv("TOKEN"), os.Getenv("DO_REGION"), resources)

	http.HandleFunc("/refuse", func(w http.ResponseWriter, r *http.Request) {
		// controller-runtime's usual readiness check dials the webhook port with no host.
		self, err := net.Dial("tcp", ":9443")
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_ = self.Close()

		var review struct{ Request struct{ UID string } }
		_ = json.NewDecoder(r.Body).Decode(&review)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
			"response": {"uid": %q, "allowed": false, "status": {"message": %q}}}`, review.Request.UID, message)
	})
	certs := filepath.Join(os.TempDir(), "k8s-webhook-server", "serving-certs")
	return http.ListenAndServeTLS(":9443", filepath.Join(certs, "tls.crt"), filepath.Join(certs, "tls.key"), nil)
}
