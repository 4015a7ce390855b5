package install

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// WebhookClientConfigs returns, for editing in place, the clientConfig of each
// admission or conversion webhook in an object.
func WebhookClientConfigs(o *unstructured.Unstructured) []map[string]any {
	conversion, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "conversion", "webhook")
	webhooks, _ := o.Object["webhooks"].([]any)
	var configs []map[string]any
	for _, webhook := range append([]any{conversion}, webhooks...) {
		fields, _ := webhook.(map[string]any)
		if config, ok := fields["clientConfig"].(map[string]any); ok {
			configs = append(configs, config)
		}
	}
	return configs
}
