// Rebuilds another worktree's node_modules out of links, so that workspace packages resolve inside this tree.
const fs = require('fs')
const path = require('path')

function link(source, place) {
  fs.mkdirSync(place, { recursive: true })
  for (const entry of fs.readdirSync(source, { withFileTypes: true })) {
    const [from, to] = [path.join(source, entry.name), path.join(place, entry.name)]
    if (entry.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(from), to)
    else if (entry.name.startsWith('@') || entry.name === '.bin') link(from, to)
    else fs.symlinkSync(from, to)
  }
}

link(process.argv[2], process.argv[3])
