package released_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// describe prints a value without its empty fields, so that a field that is added later changes nothing.
func describe(v reflect.Value) string {
	var parts []string
	switch v.Kind() {
	case reflect.Pointer:
		return describe(v.Elem())
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && !value.IsZero() {
				parts = append(parts, field.Name+":"+describe(value))
			}
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, " ") + "}"
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, describe(v.Index(i)))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case reflect.String:
		return fmt.Sprintf("%q", v.String())
	}
	return fmt.Sprint(v)
}

// scalars returns the strings, integers and booleans in a value, private ones too.
func scalars(v reflect.Value) []string {
	var found []string
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return scalars(v.Elem())
	case reflect.Struct:
		for _, field := range v.Fields() {
			found = append(found, scalars(field)...)
		}
	case reflect.Slice, reflect.Map:
		for _, item := range v.Seq2() {
			found = append(found, scalars(item)...)
		}
	case reflect.String, reflect.Int, reflect.Bool:
		return []string{fmt.Sprint(v)}
	}
	return found
}
