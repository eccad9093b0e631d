- id: guard
  name: guard
  description: Refuses a commit that deletes or sweeps in what nobody meant to.
  entry: guard check
  language: rust
  # Deleted files are never passed to a hook, so a commit that only deletes would skip it.
  always_run: true
  pass_filenames: false
  stages: [pre-commit]
- id: guard-system
  name: guard
  description: The same check, by a guard that is already on PATH.
  entry: guard check
  language: system
  always_run: true
  pass_filenames: false
  stages: [pre-commit]
