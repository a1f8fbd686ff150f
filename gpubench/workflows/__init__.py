"""What the verbs do, and what they share: the project, its work, and the cards."""
