"""Independent judges of kp probe. docs/correctness.md describes them and gives their figures."""
