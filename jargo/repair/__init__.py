"""What makes any history one that the target accepts. Written once, and steered by a profile."""
