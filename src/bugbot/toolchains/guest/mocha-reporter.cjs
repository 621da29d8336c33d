const path = require('path')
const { record, ended, explain } = require('./record.cjs')

const Mocha = require(require.resolve('mocha', { paths: [process.cwd()] }))
const only = process.env.BUGBOT_ONLY && JSON.parse(process.env.BUGBOT_ONLY)

// Mocha gives up at the first file that does not load, and adds its config's files to those it is given.
const loadFiles = Mocha.prototype.loadFilesAsync
Mocha.prototype.loadFilesAsync = async function (...args) {
  const setUp = [].concat(this.options.file || []).map(file => path.resolve(file))
  const files = only ? [...setUp, ...only.map(file => path.join(process.env.BUGBOT_TREE, file))] : this.files
  for (const file of new Set(files.map(each => path.resolve(each)))) {
    this.files = [file]
    await loadFiles.apply(this, args).catch(error => ended(file, '', 'failed', explain(error)))
  }
  this.files = files
}

module.exports = function Reporter(runner) {
  const report = status => (test, error) => {
    const file = test.file || (test.parent && test.parent.file) || path.resolve('package.json')
    ended(file, test.titlePath().join(' > '), status, error ? explain(error) : '')
  }
  runner.on('pass', report('passed'))
  runner.on('fail', report('failed'))
  runner.on('pending', report('skipped'))
  runner.on('end', () => record({ finished: true }))
}
