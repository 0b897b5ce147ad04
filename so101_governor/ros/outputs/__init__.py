"""Where a `Decision` goes: to the controller, and to those who watch."""
