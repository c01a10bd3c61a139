// Package device parses, merges and matches the names of devices, and describes the devices of a session.
//
// A full name reads "/job:localhost/replica:0/task:0/device:CPU:0". A partial one leaves parts out or gives "*" for
// them, and stands for every device that has the parts it does give.
package device

import (
	"strconv"
	"strings"

	"github.com/weft/weft/status"
)

// CPU is the type of the devices that every session has.
const CPU = "CPU"

// Name is a full or partial device name. The zero Name gives no part, and so matches every device. Names can be
// compared with ==.
type Name struct {
	Job, Type         string // empty when not given
	Replica, Task, ID Index
}

// Index is a number in a name. The zero Index is not given.
type Index struct{ plusOne int }

// At returns the index n, which is not given if n is negative.
func At(n int) Index { return Index{max(n, -1) + 1} }

// Get returns the number, and whether it is given.
func (i Index) Get() (n int, ok bool) { return i.plusOne - 1, i.plusOne > 0 }

// String returns the number in decimal, or "*".
func (i Index) String() string {
	if n, ok := i.Get(); ok {
		return strconv.Itoa(n)
	}
	return "*"
}

// Local returns the full name of a device of a session that is not part of a cluster.
func Local(deviceType string, id int) Name {
	return Name{Job: "localhost", Replica: At(0), Task: At(0), Type: deviceType, ID: At(id)}
}

// Parse reads a full or partial name, a legacy one such as "/cpu:0", or a local one such as "CPU:0" or "CPU:*".
func Parse(s string) (Name, error) {
	var name Name
	if s == "" || s == "/" {
		return name, nil
	}
	for part := range strings.SplitSeq(strings.TrimPrefix(s, "/"), "/") {
		if !name.parsePart(part) {
			return Name{}, status.Errorf(status.InvalidArgument,
				"malformed device name %q at %q; want parts of /job:NAME/replica:N/task:N/device:TYPE:N", s, part)
		}
	}
	return name, nil
}

func (n *Name) parsePart(part string) (ok bool) {
	key, value, _ := strings.Cut(part, ":")
	switch key {
	case "job":
		n.Job, ok = parseWord(value)
	case "replica":
		n.Replica, ok = parseIndex(value)
	case "task":
		n.Task, ok = parseIndex(value)
	case "device":
		deviceType, id, hasID := strings.Cut(value, ":")
		if !hasID {
			id = "*"
		}
		return n.parseDevice(deviceType, id)
	case "cpu", "gpu":
		return n.parseDevice(strings.ToUpper(key), value)
	default:
		return key == strings.ToUpper(key) && n.parseDevice(key, value)
	}
	return ok
}

func (n *Name) parseDevice(deviceType, id string) bool {
	var typeOK, idOK bool
	n.Type, typeOK = parseWord(deviceType)
	n.ID, idOK = parseIndex(id)
	return typeOK && idOK
}

// parseWord reads "*", or a letter followed by letters, digits and underscores.
func parseWord(s string) (string, bool) {
	if s == "*" {
		return "", true
	}
	for i, c := range []byte(s) {
		letter := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
		if !letter && (i == 0 || c != '_' && (c < '0' || c > '9')) {
			return "", false
		}
	}
	return s, s != ""
}

func parseIndex(s string) (Index, bool) {
	if s == "*" {
		return Index{}, true
	}
	n, err := strconv.ParseUint(s, 10, 30)
	return At(int(n)), err == nil
}

// String returns the canonical spelling, which is empty for the zero Name.
func (n Name) String() string {
	var s string
	if n.Job != "" {
		s += "/job:" + n.Job
	}
	if n.Replica != (Index{}) {
		s += "/replica:" + n.Replica.String()
	}
	if n.Task != (Index{}) {
		s += "/task:" + n.Task.String()
	}
	switch {
	case n.Type != "":
		s += "/device:" + n.Type + ":" + n.ID.String()
	case n.ID != Index{}:
		s += "/device:*:" + n.ID.String()
	}
	return s
}

// IsFull reports whether every part is given.
func (n Name) IsFull() bool {
	return n.Job != "" && n.Type != "" && n.Replica != Index{} && n.Task != Index{} && n.ID != Index{}
}

// Process returns the job, replica and task alone, which name the process that holds a device.
func (n Name) Process() Name { return Name{Job: n.Job, Replica: n.Replica, Task: n.Task} }
