id: display
category: environment
title: Display, translation and accessibility
triggers: [simple-path, configuration]
attack: >-
  Render what a person sees, whether page, e-mail, terminal output or help, in its empty, loading, error and full
  states. Check that labels match values and that nothing is escaped twice, hidden or cut off. Try long text, narrow
  widths, piped output and another locale. Check translation keys, placeholders, plurals, number formats, and logic
  that compares translated text. Operate new controls by keyboard alone: each needs a name, reachable focus, and a
  state that is not shown by colour only.
example: >-
  The Delete button becomes an icon in a div with a click handler; it has no name and the keyboard cannot reach it.
