id: round-trips
category: data-integrity
title: Round trips
triggers: [simple-path, complex-path]
attack: >-
  Find the inverse pairs that the change touches: parse and print, encode and decode, save and load, export and
  import, copy, undo. Send values there and back, twice, and compare value, type and order. Include every new field,
  nested values, and data that contains the format's own delimiter, quote or escape. Load a record, edit one field,
  save it, and check that the others survive. Generate a few hundred varied values in a loop, and compare which
  survive on base and on head.
example: >-
  The edit form does not load the new `nickname` field but does save it, so editing an address erases the nickname.
