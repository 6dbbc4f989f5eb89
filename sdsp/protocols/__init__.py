"""What a task, a metric and a selection method provide, and where each is registered."""
