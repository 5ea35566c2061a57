"""How far a run can be trusted: rollouts left out, fresh ones that confirm it, and warnings."""
