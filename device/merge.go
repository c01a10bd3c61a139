package device

import (
	"cmp"

	"github.com/weft/weft/status"
)

// WithDefaults returns n, with the parts that it does not give taken from defaults.
func (n Name) WithDefaults(defaults Name) Name {
	return Name{
		Job:     cmp.Or(n.Job, defaults.Job),
		Replica: cmp.Or(n.Replica, defaults.Replica),
		Task:    cmp.Or(n.Task, defaults.Task),
		Type:    cmp.Or(n.Type, defaults.Type),
		ID:      cmp.Or(n.ID, defaults.ID),
	}
}

// Matches reports whether other has every part that n gives.
func (n Name) Matches(other Name) bool { return n.WithDefaults(other) == other }

// Compatible reports whether some device could match both names.
func (n Name) Compatible(other Name) bool { return n.WithDefaults(other) == other.WithDefaults(n) }

// Merge returns the name that has the parts of both. It is InvalidArgument if they give different values for a part.
func (n Name) Merge(other Name) (Name, error) {
	if !n.Compatible(other) {
		return Name{}, status.Errorf(status.InvalidArgument, "no device is both %q and %q", n, other)
	}
	return n.WithDefaults(other), nil
}

// MergeSoft is [Name.Merge] under soft placement: where the device's type or number conflicts, it is left open.
// The job, replica and task must still agree.
func (n Name) MergeSoft(other Name) (Name, error) {
	a, b := n.WithDefaults(other), other.WithDefaults(n)
	switch {
	case a.Process() != b.Process():
		return n.Merge(other)
	case a.Type != b.Type:
		return a.Process(), nil
	case a.ID != b.ID:
		a.ID = Index{}
	}
	return a, nil
}
