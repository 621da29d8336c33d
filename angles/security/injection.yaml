id: injection
category: security
title: Injection
triggers: [boundary, interaction]
attack: >-
  Trace every value that an outsider controls, stored ones included, to where it is interpreted: SQL, shell, HTML,
  template, path, URL, header, regular expression, deserialiser. Check that escaping fits that exact context and comes
  after the last decoding or concatenation. Names, keys and sort fields count as much as values. Try quotes, newlines,
  a leading dash, `../`, absolute paths and double encoding. Compare what a validator parses with what its consumer
  parses. Show with a harmless marker that data became syntax or left its folder.
example: >-
  Values in the new search are bound as parameters, but the `sort` argument is pasted into ORDER BY.
