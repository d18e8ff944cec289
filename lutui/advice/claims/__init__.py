"""What the lecture notes claim, each as the most that a run may cost."""
