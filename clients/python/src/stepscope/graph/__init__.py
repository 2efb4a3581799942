"""What ran in a step, as nodes and values, and the walks over them. It knows no framework."""
