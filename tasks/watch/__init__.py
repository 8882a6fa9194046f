"""What people watch: the terminal, and Prefect's tasks, artifacts and events."""
