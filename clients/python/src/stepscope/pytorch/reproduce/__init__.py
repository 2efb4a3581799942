"""`stepscope reproduce`: saves what a step was given, and gives that to the first step of another process."""
