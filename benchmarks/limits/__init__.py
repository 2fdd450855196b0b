"""What input past each limit costs to refuse, and how cost grows below it."""
