package hostapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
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

// Controllers returns the managers that run as processes,
// with what they logged about a namespace, or else their errors.
func (h *Host) Controllers(ctx context.Context, namespace string) ([]Controller, error) {
	return getJSON[[]Controller](ctx, h, "/controllers?namespace="+url.QueryEscape(namespace))
}

// Wait blocks while the management cluster lives, and then says what ended it.
func (h *Host) Wait(ctx context.Context) error {
	cause, err := h.call(ctx, http.MethodGet, "/wait")
	if err != nil {
		return fmt.Errorf("the management cluster's host is gone: %w", err)
	}
	return errors.New(string(cause))
}

func getJSON[T any](ctx context.Context, h *Host, path string) (value T, err error) {
	body, err := h.call(ctx, http.MethodGet, path)
	if err != nil {
		return value, err
	}
	err = json.Unmarshal(body, &value)
	return value, err
}

// call returns the whole reply to a request.
func (h *Host) call(ctx context.Context, method, path string) ([]byte, error) {
	stream, err := h.open(ctx, method, path)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return io.ReadAll(stream)
}

// open returns the reply to a request as a stream.
func (h *Host) open(ctx context.Context, method, path string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+h.Address+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", bearer(h.Token))
	transport := &http.Transport{DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		return nil, errorIn(response)
	}
	return response.Body, nil
}

// errorIn returns the error that the host replied with.
func errorIn(response *http.Response) error {
	message, _ := io.ReadAll(response.Body)
	return errors.New(strings.TrimSpace(string(message)))
}

func bearer(token string) string { return "Bearer " + token }
