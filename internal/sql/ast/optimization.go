package ast

// SetOptimization is ALTER with PREDICTIVE OPTIMIZATION. Enabled is nil for INHERIT.
type SetOptimization struct {
	Kind     ObjectKind
	Name     Name
	IfExists bool
	Enabled  *bool
}

func (*SetOptimization) statement() {}
