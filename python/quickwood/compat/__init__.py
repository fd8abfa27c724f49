"""Classes that stand in for other libraries' searches. Each module imports only what it needs."""
