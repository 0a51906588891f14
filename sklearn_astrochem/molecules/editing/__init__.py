"""Small edits of a molecule, and the rules that keep their results plausible."""
