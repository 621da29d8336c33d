- id: bugbot
  name: bugbot
  description: Passes a push that has an ALL_CLEAN receipt, and reviews any other.
  # The launcher, since `language: python` would put bugbot's environment in front of the project's own.
  entry: scripts/bugbot -C . hook run --pre-commit
  language: script
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: 3.2.0
