# What a path is, in gitignore syntax, matched in lower case. The first kind under `skipped` that matches is the reason.
# Only names decide, never attributes or file contents that the change could add to escape its review.
skipped:
  lock file: [package-lock.json, npm-shrinkwrap.json, pnpm-lock.yaml, go.sum, "*.lock", "*.lockb", "pylock*.toml"]
  vendored: [/vendor/, _vendor/, vendored/, third_party/, third-party/, node_modules/]
  generated: ["*.min.js", "*.min.css", "*.js.map", "*.css.map", "*.ts.map", "*_pb2.py", "*_pb2.pyi", "*_pb2_grpc.py",
    "*.pb.go", "*.pyc", "*.snap"]
# Skipped too, unless the file is source code or steers an agent or a build.
skipped_unless_code:
  fixture data: [fixtures/, testdata/, test_data/, __snapshots__/, cassettes/, "**/tests/**/*.csv", "**/tests/**/*.txt",
    "**/tests/data/"]
  prose: ["*.md", "*.markdown", "*.rst", "*.adoc", "**/docs/**/*.txt", "**/doc/**/*.txt"]
  binary: ["*.svg"]
# Prose too, with or without .txt. These are file names and not patterns, which would match folders as well.
prose_names: [readme, changelog, changes, history, news, notes, authors, license, licence, copying, notice]
source: ["*.py", "*.pyi", "*.pyx", "*.js", "*.jsx", "*.mjs", "*.cjs", "*.ts", "*.tsx", "*.mts", "*.cts", "*.vue", "*.svelte",
  "*.go", "*.rs", "*.java", "*.kt", "*.scala", "*.swift", "*.c", "*.h", "*.cc", "*.cpp", "*.hpp", "*.cs", "*.rb", "*.php",
  "*.sh", "*.bash", "*.ps1", "*.sql", "*.lua", "*.pl", "*.ex", "*.exs", "*.dart", "*.tf"]
steering: [claude.md, claude.local.md, agents.md, gemini.md, skill.md, copilot-instructions.md, "*.prompt.md", .claude/,
  .codex/, .cursor/, .bugbot/, agents/, skills/, commands/, prompts/, templates/, "requirements*.txt", "constraints*.txt",
  cmakelists.txt, "!/docs/**/*.md"]
test: [tests/, test/, __tests__/, "test_*.py", "*_test.*", "*.test.*", "*.spec.*", conftest.py, tests.py]
# What a shell redirection writes while a review runs.
log: ["*.log", "*.out", "*.err", "*.txt", "*.jsonl"]
changelog: ["change*", "history*", "news*", "release*"]
# Never copied from the working tree unless git tracks them.
secret: [".env*", "*.env", "*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "id_rsa*", "id_dsa*", "id_ecdsa*",
  "id_ed25519*", .netrc, .npmrc, .pypirc, .pgpass, .git-credentials, credentials.json, "secrets.json", "secrets.y*ml", .aws/, .ssh/]
# Loaded by tools because of their name alone, so they are in use though no file mentions them.
implicit: [conftest.py, __init__.py, __main__.py, sitecustomize.py, "index.*", "*.go", "*.java", "*.kt", "*.cs", build.rs, "*.d.ts",
  "*.config.*", "*.toml", "*.ini", "*.cfg", "package.json", "tsconfig*.json", ".*", migrations/, pages/, app/, routes/]
# Where fixers may not write, whatever the settings add.
protected: [.github/, .gitlab-ci.yml, .gitlab/, .ci/, .circleci/, .buildkite/, .travis.yml, jenkinsfile, azure-pipelines.yml,
  bitbucket-pipelines.yml, .pre-commit-config.yaml, .husky/, .githooks/, .bugbot/, .claude/, .codex/, .mcp.json, claude.md,
  agents.md, .gitattributes, .gitmodules, .gitignore, ".env*"]
