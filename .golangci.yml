version: "2"
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nilerr, nolintlint, rowserrcheck, unconvert]
  settings:
    # Imports run one way. docs/architecture.md has the picture. Tests may cross these lines to build their fixtures.
    depguard:
      rules:
        product:
          files: ["!$test", "!**/internal/testbed/**", "!**/cmd/redobridge/demo.go", "!**/cmd/redobridge/sim.go", "!**/internal/node/simulator.go"]
          deny:
            - {pkg: github.com/redobridge/redobridge/internal/testbed, desc: only files behind the build tag !nodemo may import test code}
        domain:
          files: ["**/bridge/*.go", "**/internal/checkpoint/*.go", "**/internal/event/**", "!$test"]
          deny:
            - pkg: github.com/redobridge/redobridge/bridge/pipeline
            - pkg: github.com/redobridge/redobridge/oracle
            - pkg: github.com/redobridge/redobridge/pulsarsink
            - pkg: github.com/redobridge/redobridge/raftstate
            - pkg: github.com/redobridge/redobridge/internal/pulsar/
            - pkg: github.com/redobridge/redobridge/internal/node
            - pkg: github.com/redobridge/redobridge/internal/api
            - pkg: github.com/redobridge/redobridge/internal/config
        stages:
          files: ["**/bridge/pipeline/*.go", "**/bridge/internal/**", "!$test"]
          deny:
            - pkg: github.com/redobridge/redobridge/oracle
            - pkg: github.com/redobridge/redobridge/pulsarsink
            - pkg: github.com/redobridge/redobridge/raftstate
            - pkg: github.com/redobridge/redobridge/internal/pulsar/
            - pkg: github.com/redobridge/redobridge/internal/node
            - pkg: github.com/redobridge/redobridge/internal/api
            - pkg: github.com/redobridge/redobridge/internal/config
        oracle:
          files: ["**/oracle/*.go", "**/oracle/internal/**", "!$test"]
          deny:
            - pkg: github.com/redobridge/redobridge/bridge/pipeline
            - pkg: github.com/redobridge/redobridge/pulsarsink
            - pkg: github.com/redobridge/redobridge/raftstate
            - pkg: github.com/redobridge/redobridge/internal/node
            - pkg: github.com/redobridge/redobridge/internal/api
            - pkg: github.com/redobridge/redobridge/internal/config
        pulsarsink:
          files: ["**/pulsarsink/*.go", "**/internal/pulsar/**", "!$test"]
          deny:
            - pkg: github.com/redobridge/redobridge/bridge/pipeline
            - pkg: github.com/redobridge/redobridge/oracle
            - pkg: github.com/redobridge/redobridge/raftstate
            - pkg: github.com/redobridge/redobridge/internal/node
            - pkg: github.com/redobridge/redobridge/internal/api
            - pkg: github.com/redobridge/redobridge/internal/config
        raftstate:
          files: ["**/raftstate/**", "!$test"]
          deny:
            - pkg: github.com/redobridge/redobridge/bridge/pipeline
            - pkg: github.com/redobridge/redobridge/oracle
            - pkg: github.com/redobridge/redobridge/pulsarsink
            - pkg: github.com/redobridge/redobridge/internal/node
            - pkg: github.com/redobridge/redobridge/internal/api
            - pkg: github.com/redobridge/redobridge/internal/config
        selftest:
          files: ["**/internal/selftest/**", "!$test"]
          deny:
            - pkg: github.com/redobridge/redobridge/pulsarsink
            - pkg: github.com/redobridge/redobridge/raftstate
            - pkg: github.com/redobridge/redobridge/internal/pulsar/
            - pkg: github.com/redobridge/redobridge/internal/node
            - pkg: github.com/redobridge/redobridge/internal/config
        takeover:
          files: ["**/bridge/internal/takeover/*.go", "!$test"]
          deny:
            - pkg: github.com/redobridge/redobridge/bridge/pipeline
        publish:
          files: ["**/bridge/internal/publish/*.go", "!$test"]
          deny:
            - pkg: github.com/redobridge/redobridge/bridge/pipeline
            - pkg: github.com/redobridge/redobridge/bridge/internal/takeover
        encode:
          files: ["**/bridge/internal/encode/*.go", "!$test"]
          deny:
            - pkg: github.com/redobridge/redobridge/bridge/pipeline
            - pkg: github.com/redobridge/redobridge/bridge/internal/takeover
            - pkg: github.com/redobridge/redobridge/bridge/internal/publish
        format:
          files: ["**/bridge/internal/format/*.go", "!$test"]
          deny:
            - pkg: github.com/redobridge/redobridge/bridge/pipeline
            - pkg: github.com/redobridge/redobridge/bridge/internal/takeover
            - pkg: github.com/redobridge/redobridge/bridge/internal/publish
            - pkg: github.com/redobridge/redobridge/bridge/internal/encode
        keyorder:
          files: ["**/bridge/internal/keyorder/*.go", "!$test"]
          deny:
            - pkg: github.com/redobridge/redobridge/bridge/pipeline
            - pkg: github.com/redobridge/redobridge/bridge/internal/takeover
            - pkg: github.com/redobridge/redobridge/bridge/internal/publish
            - pkg: github.com/redobridge/redobridge/bridge/internal/encode
            - pkg: github.com/redobridge/redobridge/bridge/internal/format
        assemble:
          files: ["**/bridge/internal/assemble/*.go", "!$test"]
          deny:
            - pkg: github.com/redobridge/redobridge/bridge/pipeline
            - pkg: github.com/redobridge/redobridge/bridge/internal/takeover
            - pkg: github.com/redobridge/redobridge/bridge/internal/publish
            - pkg: github.com/redobridge/redobridge/bridge/internal/encode
            - pkg: github.com/redobridge/redobridge/bridge/internal/format
            - pkg: github.com/redobridge/redobridge/bridge/internal/keyorder
        resolve:
          files: ["**/bridge/internal/resolve/*.go", "!$test"]
          deny:
            - pkg: github.com/redobridge/redobridge/bridge/pipeline
            - pkg: github.com/redobridge/redobridge/bridge/internal/takeover
            - pkg: github.com/redobridge/redobridge/bridge/internal/publish
            - pkg: github.com/redobridge/redobridge/bridge/internal/encode
            - pkg: github.com/redobridge/redobridge/bridge/internal/format
            - pkg: github.com/redobridge/redobridge/bridge/internal/keyorder
            - pkg: github.com/redobridge/redobridge/bridge/internal/assemble
        txlog:
          files: ["**/bridge/internal/txlog/*.go", "!$test"]
          deny:
            - pkg: github.com/redobridge/redobridge/bridge/pipeline
            - pkg: github.com/redobridge/redobridge/bridge/internal/takeover
            - pkg: github.com/redobridge/redobridge/bridge/internal/publish
            - pkg: github.com/redobridge/redobridge/bridge/internal/encode
            - pkg: github.com/redobridge/redobridge/bridge/internal/format
            - pkg: github.com/redobridge/redobridge/bridge/internal/keyorder
            - pkg: github.com/redobridge/redobridge/bridge/internal/assemble
            - pkg: github.com/redobridge/redobridge/bridge/internal/resolve
        schema:
          files: ["**/oracle/internal/schema/*.go", "!$test"]
          deny:
            - pkg: github.com/redobridge/redobridge/oracle$
        snapshot:
          files: ["**/oracle/internal/snapshot/*.go", "!$test"]
          deny:
            - pkg: github.com/redobridge/redobridge/oracle$
            - pkg: github.com/redobridge/redobridge/oracle/internal/schema
        logminer:
          files: ["**/oracle/internal/logminer/*.go", "!$test"]
          deny:
            - pkg: github.com/redobridge/redobridge/oracle$
            - pkg: github.com/redobridge/redobridge/oracle/internal/schema
            - pkg: github.com/redobridge/redobridge/oracle/internal/snapshot
        catalog:
          files: ["**/oracle/internal/catalog/*.go", "!$test"]
          deny:
            - pkg: github.com/redobridge/redobridge/oracle$
            - pkg: github.com/redobridge/redobridge/oracle/internal/schema
            - pkg: github.com/redobridge/redobridge/oracle/internal/snapshot
            - pkg: github.com/redobridge/redobridge/oracle/internal/logminer
        db:
          files: ["**/oracle/internal/db/*.go", "!$test"]
          deny:
            - pkg: github.com/redobridge/redobridge/oracle$
            - pkg: github.com/redobridge/redobridge/oracle/internal/schema
            - pkg: github.com/redobridge/redobridge/oracle/internal/snapshot
            - pkg: github.com/redobridge/redobridge/oracle/internal/logminer
            - pkg: github.com/redobridge/redobridge/oracle/internal/catalog
        decoding:
          files: ["**/oracle/internal/recording/*.go", "**/oracle/internal/selection/*.go", "**/oracle/internal/treatment/*.go", "**/oracle/internal/layout/*.go", "**/oracle/internal/partition/*.go", "**/oracle/internal/decode/*.go", "**/oracle/internal/redosql/*.go", "**/oracle/internal/value/*.go", "!$test"]
          deny:
            - pkg: github.com/redobridge/redobridge/oracle$
            - pkg: github.com/redobridge/redobridge/oracle/internal/schema
            - pkg: github.com/redobridge/redobridge/oracle/internal/snapshot
            - pkg: github.com/redobridge/redobridge/oracle/internal/logminer
            - pkg: github.com/redobridge/redobridge/oracle/internal/catalog
            - pkg: github.com/redobridge/redobridge/oracle/internal/db
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
