package device_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/status"
)

func Example() {
	wanted, _ := device.Parse("/cpu:1")
	devices := []device.Info{
		device.NewInfo(device.Local(device.CPU, 0), 1<<30),
		device.NewInfo(device.Local(device.CPU, 1), 1<<30),
	}
	fmt.Println(wanted)
	fmt.Println(device.Filter(devices, wanted)[0].Name)
	// Output:
	// /device:CPU:1
	// /job:localhost/replica:0/task:0/device:CPU:1
}

func parse(t *testing.T, s string) device.Name {
	t.Helper()
	name, err := device.Parse(s)
	if err != nil {
		t.Fatal(err)
	}
	return name
}

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "",
		"/":                                    "",
		"/job:*/task:*":                        "",
		"/cpu:0":                               "/device:CPU:0",
		"/GPU:1":                               "/device:GPU:1",
		"CPU:*":                                "/device:CPU:*",
		"device:XLA_CPU":                       "/device:XLA_CPU:*",
		"/device:*:3":                          "/device:*:3",
		"/task:2/job:ps":                       "/job:ps/task:2",
		"/job:w_1/replica:1/task:2/device:X:3": "/job:w_1/replica:1/task:2/device:X:3",
	} {
		if got := parse(t, text).String(); got != want {
			t.Errorf("Parse(%q) = %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{
		"cpu", "/job:", "/job:1x", "/task:-1", "/task:+1", "/task:99999999999", "/device:", "/device:CPU:x", "/jbo:1",
		"//cpu:0", "/cpu:0:1",
	} {
		if _, err := device.Parse(text); !errors.Is(err, status.InvalidArgument) {
			t.Errorf("Parse(%q): %v, want InvalidArgument", text, err)
		}
	}
}

func TestMergeAndMatch(t *testing.T) {
	show := func(name device.Name, err error) string {
		if err != nil {
			return status.CodeOf(err).String()
		}
		return name.String()
	}
	for _, c := range []struct {
		a, b, merged, soft string
		matches            bool
	}{
		{"", "/cpu:0", "/device:CPU:0", "/device:CPU:0", true},
		{"CPU:*", "/job:a/cpu:1", "/job:a/device:CPU:1", "/job:a/device:CPU:1", true},
		{"/job:a", "/cpu:1", "/job:a/device:CPU:1", "/job:a/device:CPU:1", false},
		{"/cpu:0", "/cpu:1", "InvalidArgument", "/device:CPU:*", false},
		{"/job:a/cpu:0", "/gpu:0", "InvalidArgument", "/job:a", false},
		{"/task:0", "/task:1", "InvalidArgument", "InvalidArgument", false},
	} {
		a, b := parse(t, c.a), parse(t, c.b)
		merged, soft := show(a.Merge(b)), show(a.MergeSoft(b))
		if merged != c.merged || soft != c.soft || a.Matches(b) != c.matches {
			t.Errorf("%+v: merged %q, softly %q, matches %v", c, merged, soft, a.Matches(b))
		}
	}
}

func TestInfoRoundTrip(t *testing.T) {
	want := device.NewInfo(device.Local(device.CPU, 2), 256)
	if got, err := device.InfoFromProto(want.Proto()); got != want || err != nil || got.Incarnation == 0 {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
	if _, err := device.InfoFromProto(nil); !errors.Is(err, status.InvalidArgument) {
		t.Errorf("a nameless device: %v, want InvalidArgument", err)
	}
}
