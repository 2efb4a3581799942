"""Where a process's time goes, and what it is doing when it does not move on."""
