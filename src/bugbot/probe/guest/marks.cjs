// What an instrumented module calls. It hangs on `process`, which every test runner hands on to the code under test.
{
  const { openSync, writeSync } = require('fs')
  process.env.BUGBOT_COVER = process.env.BUGBOT_COVER || process.env.HOME // a test may move HOME
  const log = openSync(process.env.BUGBOT_COVER + '/bugbot-coverage', 'a')
  const seen = new Set()
  process.bugbotMark = (point, value) => {
    const line = `${point}:${Boolean(value)}\n`
    if (!seen.has(line)) writeSync(log, line)
    seen.add(line)
    return value
  }
}
