"""The papers' experiments. Each module's `section(images)` draws its figures there and returns Markdown."""

SECTIONS = ("approximation", "attack", "overlap", "bifurcation", "routes", "running_times", "walsh")
