version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocritic
    - intrange
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

    revive:
      rules:
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,testing.TB"
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: exported
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration

    # What each public package may import from this module, so that the lower
    # ones stay useful alone. Everything else in the module is denied, apart
    # from internal. A trailing $ leaves out sub-packages.
    depguard:
      rules:
        foundations:
          files:
            - ${base-path}/acl/**
            - ${base-path}/transport/**
            - ${base-path}/txnlog/**
            - ${base-path}/watch/**
            - "!$test"
          list-mode: lax
          deny: &module
            - pkg: github.com/zooid/zooid/
              desc: that is not a layer below this one
          allow:
            - github.com/zooid/zooid/internal/
        tree-and-session:
          files:
            - ${base-path}/session/**
            - ${base-path}/tree/**
            - "!$test"
          list-mode: lax
          deny: *module
          allow:
            - github.com/zooid/zooid/acl$
            - github.com/zooid/zooid/internal/
        zab:
          files:
            - ${base-path}/zab/**
            - "!$test"
          list-mode: lax
          deny: *module
          allow:
            - github.com/zooid/zooid/internal/
            - github.com/zooid/zooid/transport$
            - github.com/zooid/zooid/txnlog$
        client-and-recipe:
          files:
            - ${base-path}/client/**
            - ${base-path}/recipe/**
            - "!$test"
          list-mode: lax
          deny: *module
          allow:
            - github.com/zooid/zooid/acl$
            - github.com/zooid/zooid/client$
            - github.com/zooid/zooid/internal/
            - github.com/zooid/zooid/tree$
            - github.com/zooid/zooid/watch$
        embed:
          files:
            - ${base-path}/embed/**
            - "!$test"
          list-mode: lax
          deny:
            - pkg: github.com/zooid/zooid/recipe
              desc: recipes are built on a client, and a node knows nothing of them
        prometheus:
          files:
            - $all
            - "!${base-path}/cmd/**"
            - "!${base-path}/embed/prom/**"
          list-mode: lax
          deny:
            - pkg: github.com/prometheus/
              desc: only a program that imports embed/prom links Prometheus
            - pkg: github.com/zooid/zooid/embed/prom
              desc: only a program that imports embed/prom links Prometheus
        examples:
          files:
            - ${base-path}/examples/**
            - "!$test"
          list-mode: lax
          deny:
            - pkg: github.com/zooid/zooid/internal
              desc: an example uses only what a user can

  exclusions:
    rules:
      - linters: [errcheck]
        text: 'fmt\.Fprint'
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(\)'
      - linters: [errcheck]
        path: _test\.go$
        text: 'Close` is not checked'
      # A test's helper is often called with the same argument every time.
      - linters: [unparam]
        path: _test\.go$
      # An example gives up with log.Fatal.
      - linters: [gocritic]
        path: example_test\.go$
        text: exitAfterDefer

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
