"""The short cut that the hook tries first, since importing the command line would take a quarter of its time.

Exits 0 if every pushed ref has a receipt. Any other end, errors included, leaves the decision to `bugbot hook run`.
"""

import sys
from pathlib import Path

from bugbot.change.git import Repository
from bugbot.hook.pushed import Remote, Update, parse_updates
from bugbot.receipts import covering_receipt


def has_receipt(remote: Remote, update: Update) -> bool:
    commit = update.local_id and remote.repo.commit(update.local_id)
    published = remote.newest_it_has(commit) if commit else []
    return len(published) == 1 and published != [commit] and bool(covering_receipt(remote.repo, commit, published[0]))


updates = parse_updates(sys.stdin.buffer.read())
remote = Remote(Repository.find(Path.cwd()), sys.argv[1], sys.argv[2], updates)
sys.exit(not all(has_receipt(remote, update) for update in updates))
