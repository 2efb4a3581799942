# What the tools share

# run

# debug

# check and diff

# export

