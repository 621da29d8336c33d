id: resource-lifetime
category: failure
title: Resource lifetime
triggers: [error-recovery, stress]
attack: >-
  For each file, connection, lock, process, timer, listener and temporary folder, name its owner and the line that
  releases it. Walk every exit: early return, exception, abandoned generator, unmounted component, failed constructor.
  Look for the reverse too: closing what the caller owns, closing twice, or returning a lazy result that outlives its
  resource. Try open, close and open again. Repeat the operation a few hundred times, on both the success and the
  failure path, and count what is still held.
example: >-
  A new early return for cache hits skips pool.release(); after ten hits every request waits for ever.
