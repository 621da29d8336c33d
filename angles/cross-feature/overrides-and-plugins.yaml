id: overrides-and-plugins
category: cross-feature
title: Overrides and plug-ins
triggers: [interaction, configuration]
attack: >-
  Find what extends the changed code: subclasses, mixins, wrappers, registered handlers, middleware, callbacks, and
  extension points in the docs. Check that each hook is still called, as often, in the same order and with arguments
  that an old override accepts. Look for a shortcut that bypasses an overridable method, an exact type check that
  rejects subclasses or look-alikes, and a new attribute that an overriding constructor never sets. Write the smallest
  subclass or plug-in that works on base, and run it on head.
example: >-
  save_all() now writes rows directly instead of calling self.save(), so a subclass that encrypts in save() stores
  plain text.
