# What a new workspace starts from. `chronorec init` adds the data section. The defaults stand in
# the settings classes, and `chronorec settings` lists them.
generators:
  hybrid: {}
rankers:
  dte: {}
