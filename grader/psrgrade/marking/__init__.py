"""What a person reads when marking: each answer in its place, typeset and inert."""
