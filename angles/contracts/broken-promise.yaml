id: broken-promise
category: contracts
title: Promise against behaviour
triggers: [simple-path]
attack: >-
  List the promises made by commit messages, changelog, docs, names, types and help text. Run each through the public
  entry point with ordinary input, including the documented examples, and work out the right answer yourself first.
  Follow every new parameter to the place where it takes effect. Look for inverted conditions, swapped arguments and
  branches that nothing can reach. Test the words all, only, never and unchanged. Where the change edits a test's
  expectation or mocks something out, check what the real code does.
example: >-
  The help text says that --dry-run changes nothing, but the flag never reaches the step that deletes old files.
