id: leaked-secrets
category: security
title: Secrets in output
triggers: [error-recovery, configuration]
attack: >-
  List the sensitive values within reach of the change: passwords, tokens, keys, cookies, personal data. Follow them
  into logs, exceptions, object representations, responses, URLs, command lines, client bundles and files with loose
  permissions. Suspect anything that serialises a whole object, and redaction that depends on a key's spelling or
  depth. Check whether credentials follow a redirect to another host. Plant a recognisable dummy secret, run the
  success, failure and debug paths, and search all output for it. Check that new tokens are unpredictable.
example: >-
  The new "cannot connect" message includes the whole database URL, password and all, and is returned to the browser.
