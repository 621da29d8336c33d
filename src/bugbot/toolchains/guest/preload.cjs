// Runs first in each Node in the sandbox.
const fs = require('fs')
const path = require('path')
const { fileURLToPath } = require('url')

// Vite bundles its config into node_modules, which is read-only here. It looks elsewhere only on EACCES.
const mkdir = fs.promises.mkdir
fs.promises.mkdir = (folder, ...rest) =>
  String(folder).endsWith('/node_modules/.vite-temp')
    ? Promise.reject(Object.assign(new Error('node_modules is read-only'), { code: 'EACCES' }))
    : mkdir(folder, ...rest)

if (process.env.BUGBOT_LOADED) logLoadedFiles(process.env.BUGBOT_LOADED, process.env.BUGBOT_TREE + '/')
require('module').syncBuiltinESMExports()

function logLoadedFiles(log, tree) {
  const { openSync, writeSync } = fs
  const descriptor = openSync(log, 'a')
  const seen = new Set()
  const write = line => {
    if (!seen.has(line)) writeSync(descriptor, line + '\n')
    seen.add(line)
  }
  const note = file => {
    if (typeof file !== 'string' && !(file instanceof URL)) return
    const full = String(file).startsWith('file:///') ? fileURLToPath(file) : path.resolve(String(file))
    if (full.startsWith(tree) && !full.includes('/node_modules/')) write(full.slice(tree.length))
  }
  // What another program reads is not seen. Vitest's pool counts the processors with a shell command.
  const noteProgram = program => /(^|\/)(node|esbuild)$|^cat \/proc\/cpuinfo/.test(program) || write('*')
  const watch = (owner, names, see) => {
    for (const name of names) {
      owner[name] = new Proxy(owner[name], {
        apply(target, self, args) {
          try {
            see(args[0])
          } catch {} // a bad argument is for the real function to report
          return Reflect.apply(target, self, args)
        }
      })
    }
  }
  const children = require('child_process')
  watch(fs, ['readFileSync', 'readFile', 'openSync', 'open'], note)
  watch(fs.promises, ['readFile', 'open'], note)
  watch(children, ['spawnSync', 'execSync', 'execFileSync'], noteProgram)
  watch(children.ChildProcess.prototype, ['spawn'], options => noteProgram(options.file))

  // The loader of ES modules reads past `fs`, but the debugger lists every script.
  process.on('exit', () => {
    if (process.execArgv.includes('--test')) return // this one only starts the others, and has no debugger
    try {
      const session = new (require('inspector').Session)()
      session.connect()
      session.on('Debugger.scriptParsed', ({ params }) => params.url.startsWith('file:///') && note(params.url))
      session.post('Debugger.enable')
      session.disconnect()
    } catch {
      write('*')
    }
  })
}
