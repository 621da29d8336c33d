// Lets a proof in mocha's style run where only Node is installed.
const { describe, it, test, before, after, beforeEach, afterEach } = require('node:test')

Object.assign(globalThis, { describe, it, test, before, after, beforeEach, afterEach })
