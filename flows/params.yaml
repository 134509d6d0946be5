# What a new workspace starts from. `chronorec init` adds the data section, and writes every
# setting out with its default. The defaults themselves stand in the settings classes.
generators:
  hybrid: {}
rankers:
  dte: {}
