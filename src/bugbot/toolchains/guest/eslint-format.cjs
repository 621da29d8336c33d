// One line for each error; warnings and formatting rules are matters of style.
module.exports = (results, { rulesMeta }) =>
  results
    .flatMap(({ filePath, messages }) =>
      messages
        .filter(({ severity, ruleId }) => severity === 2 && (rulesMeta[ruleId] || {}).type !== 'layout')
        .map(({ line, ruleId, message }) => {
          const file = require('path').relative('.', filePath)
          return `${file}:${line || 1}: [${ruleId || 'syntax'}] ${message.split('\n')[0]}`
        })
    )
    .join('\n')
