// Writes each test's result as a JSON line.
const { openSync, writeSync } = require('fs')
const path = require('path')

const tree = process.env.BUGBOT_TREE
const log = process.env.BUGBOT_RESULTS && openSync(process.env.BUGBOT_RESULTS, 'a')
delete process.env.BUGBOT_RESULTS // runners that the tests start stay out of the log
const uses = new Map()

function record(fields) {
  if (log) writeSync(log, JSON.stringify(fields).split(tree + '/').join('') + '\n')
}

// With no `name`, it stands for the whole file.
function ended(absolute, name, status, output = '', line = 1) {
  const file = path.relative(tree, absolute.replace(/^file:\/\//, ''))
  const id = name ? `${file}::${name}` : file
  uses.set(id, (uses.get(id) || 0) + 1)
  const ownFrames = output.split('\n').filter(each => !/^\s+at .*(node:|node_modules\/|<anonymous>\))/.test(each))
  record({
    ended: {
      id: uses.get(id) > 1 ? `${id} #${uses.get(id)}` : id,
      file,
      status,
      line,
      output: ownFrames.join('\n').slice(0, 4000),
      covers: !name && status === 'failed' ? file : null
    }
  })
}

const explain = error => String((error && error.stack) || error)

module.exports = { record, ended, explain }
