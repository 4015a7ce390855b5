package hostapi

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Kill kills a controller and returns once it is dead and its successor is at most a moment away.
func (h *Host) Kill(ctx context.Context, controller string) error {
	_, err := h.call(ctx, http.MethodPost, "/kill/"+url.PathEscape(controller))
	return err
}

// Announce tells the host of a workload cluster before it is made, so that it can always be removed.
func (h *Host) Announce(ctx context.Context, cluster string) error {
	_, err := h.call(ctx, http.MethodPost, "/announce/"+url.PathEscape(cluster))
	return err
}

// Controllers returns the managers that run as processes, with what they logged about a namespace, or else their errors.
func (h *Host) Controllers(ctx context.Context, namespace string) (controllers []Controller, err error) {
	body, err := h.call(ctx, http.MethodGet, "/controllers?namespace="+url.QueryEscape(namespace))
	if err == nil {
		err = json.Unmarshal([]byte(body), &controllers)
	}
	return controllers, err
}

// Writes returns a stream of JSON, a timeline.Write for each that the controllers make for a namespace from now on.
func (h *Host) Writes(ctx context.Context, namespace string) (io.ReadCloser, error) {
	return h.open(ctx, http.MethodGet, "/writes/"+url.PathEscape(namespace))
}

// Intercept puts a rule in force for a namespace whose writes are being watched, or lifts it.
func (h *Host) Intercept(ctx context.Context, namespace string, rule Rule, inForce bool) error {
	method := map[bool]string{true: http.MethodPut, false: http.MethodDelete}[inForce]
	query := url.Values{"fault": {rule.Fault}, "write": {rule.Write}, "injection": {strconv.Itoa(rule.Injection)}}
	_, err := h.call(ctx, method, "/rules/"+url.PathEscape(namespace)+"?"+query.Encode())
	return err
}

// Wait blocks while the management cluster lives, and then says what ended it.
func (h *Host) Wait(ctx context.Context) error {
	cause, err := h.call(ctx, http.MethodGet, "/wait")
	if err != nil {
		return fmt.Errorf("the management cluster's host is gone: %w", err)
	}
	return errors.New(cause)
}

func (h *Host) call(ctx context.Context, method, path string) (string, error) {
	stream, err := h.open(ctx, method, path)
	if err != nil {
		return "", err
	}
	defer stream.Close()
	body, err := io.ReadAll(stream)
	return string(body), err
}

func (h *Host) open(ctx context.Context, method, path string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+h.Address+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+h.Token)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		cause, _ := io.ReadAll(response.Body)
		return nil, errors.New(strings.TrimSpace(string(cause)))
	}
	return response.Body, nil
}

// Dial connects from inside the host's network namespace, where the workload clusters listen.
func (h *Host) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{}).DialContext(ctx, network, h.Address)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(0, 0)) })
	defer stop()
	if err := h.connect(conn, address); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// connect opens a tunnel. Its buffer loses nothing, since in TLS and HTTP the client speaks first.
func (h *Host) connect(conn net.Conn, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address,
		Header: http.Header{"Authorization": {"Bearer " + h.Token}}}
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		cause, _ := io.ReadAll(response.Body)
		return errors.New(strings.TrimSpace(string(cause)))
	}
	return nil
}
