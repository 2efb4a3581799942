"""What `Job` makes of a loop in any framework: the tensors that it names, its weights and its steps."""
