# Graphs

# Tensors

# Debugger sessions

# Inspection

# Dumps

# Training logs

# Profiles

