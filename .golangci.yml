version: "2"

run:
  build-tags: [clients, console, differential, dist, interop, soak, spark, stores]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - misspell
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        duckdb:
          files: ["!**/internal/engine/**", "!$test"]
          deny:
            - pkg: github.com/duckdb
              desc: only internal/engine imports DuckDB
        tidb:
          files: ["!**/internal/sql/parser/**"]
          deny:
            - pkg: github.com/pingcap
              desc: only the parser imports TiDB
        wire:
          files: ["!**/server/**"]
          deny:
            - pkg: github.com/jeroenrinzema/psql-wire
              desc: only the server knows the wire
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
