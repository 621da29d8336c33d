id: deleted-lines
category: contracts
title: What deleted lines did
triggers: [complex-path, boundary, error-recovery]
attack: >-
  Read only the removed side of the diff. For every deleted guard, branch, call, default, export or test, name an
  input that needed it; old comments and tests often say which. Find where head handles that input. Treat a rewritten
  expression, a replaced regular expression or a moved statement as a deletion, and list what the old form did
  incidentally. For a refactor or speed-up, run one broad table of inputs through base and head, and explain every
  difference in values, types and errors.
example: >-
  A loop rewritten as a comprehension loses the `seen` set, so a customer on two lists is billed twice.
