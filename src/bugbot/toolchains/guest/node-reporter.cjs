const path = require('path')
const { record, ended, explain } = require('./record.cjs')

module.exports = async function* report(events) {
  const titles = []
  const printed = new Map()
  for await (const { type, data } of events) {
    const file = data.file && path.resolve(data.file.replace(/^file:\/\//, ''))
    if (type === 'test:stderr') printed.set(file, (printed.get(file) || '') + data.message.replace(/\n?$/, '\n'))
    if (type === 'test:start') titles.splice(data.nesting, Infinity, data.name)
    if (type !== 'test:pass' && type !== 'test:fail') continue
    const { error, type: kind } = data.details
    if (error ? error.failureType === 'subtestsFailed' : kind === 'suite') continue
    const isFile = data.nesting === 0 && path.resolve(data.name) === file
    const name = isFile ? '' : [...titles.slice(0, data.nesting), data.name].join(' > ')
    const status = data.skip || data.todo ? 'skipped' : error ? 'failed' : 'passed'
    const output = error ? (isFile && printed.get(file)) || explain(error.cause || error) : ''
    ended(file || path.resolve('package.json'), name, status, output, data.line)
  }
  record({ finished: true })
}
