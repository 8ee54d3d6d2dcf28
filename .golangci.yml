version: "2"

run:
  timeout: 15m
  # Paths below start at this file, in nested modules too.
  relative-path-mode: cfg

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    # With the "deciding" rule below, this keeps clients, contexts and clocks out of
    # the code that decides. The exclusions at the end list the files that act.
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^context\.(Context|Background|TODO|With.*)$
          msg: code that decides takes no context
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick)$|^hooks\.Clock(\.|$)|^clock\.
          msg: code that decides is told the time
        - pattern: ^hooks\.(Getter|Applier|Deleter|Lister|Watcher|LogReader|Machine|caller|driver|watches)(\.|$)|^cluster\.(Gateway|Client|New)(\.|$)
          msg: code that decides makes no call; it says what it needs
        - pattern: ^apply\.(Client|Store|Engine|session|observer|keeper|runner|archive|historian)(\.|$)|^diff\.Differ(\.|$)
          msg: code that decides makes no call; the observer gathers what it needs
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        normalize:
          files: ["${base-path}/normalize/**", "!$test"]
          deny:
            - {pkg: github.com/keelson-sdk/keelson/diff, desc: normalize stands alone}
            - {pkg: github.com/keelson-sdk/keelson/hooks, desc: normalize stands alone}
            - {pkg: github.com/keelson-sdk/keelson/health, desc: normalize stands alone}
            - {pkg: github.com/keelson-sdk/keelson/apply, desc: normalize stands alone}
        diff:
          files: ["${base-path}/diff/**", "!$test"]
          deny:
            - {pkg: github.com/keelson-sdk/keelson/normalize, desc: diff stands alone}
            - {pkg: github.com/keelson-sdk/keelson/hooks, desc: diff stands alone}
            - {pkg: github.com/keelson-sdk/keelson/health, desc: diff stands alone}
            - {pkg: github.com/keelson-sdk/keelson/apply, desc: diff stands alone}
        hooks:
          files: ["${base-path}/hooks/**", "!$test"]
          deny:
            - {pkg: github.com/keelson-sdk/keelson/normalize, desc: hooks may import health alone}
            - {pkg: github.com/keelson-sdk/keelson/diff, desc: hooks may import health alone}
            - {pkg: github.com/keelson-sdk/keelson/apply, desc: hooks may import health alone}
        health:
          files: ["${base-path}/health/**", "!$test"]
          deny:
            - {pkg: github.com/keelson-sdk/keelson/normalize, desc: health stands alone}
            - {pkg: github.com/keelson-sdk/keelson/diff, desc: health stands alone}
            - {pkg: github.com/keelson-sdk/keelson/hooks, desc: health stands alone}
            - {pkg: github.com/keelson-sdk/keelson/apply, desc: health stands alone}
        deciding:
          files:
            - "${base-path}/internal/{apierr,deployers,ownership,pods,refs,write}/**"
            - "!$test"
          deny:
            - {pkg: github.com/keelson-sdk/keelson/internal/cluster, desc: these packages make no call}
        imports-point-down:
          files: ["${base-path}/internal/**", "!${base-path}/internal/testbed/**", "!$test"]
          deny:
            - {pkg: github.com/keelson-sdk/keelson/apply, desc: internal packages import no public one}
            - {pkg: github.com/keelson-sdk/keelson/diff, desc: internal packages import no public one}
            - {pkg: github.com/keelson-sdk/keelson/health, desc: internal packages import no public one}
            - {pkg: github.com/keelson-sdk/keelson/hooks, desc: internal packages import no public one}
            - {pkg: github.com/keelson-sdk/keelson/normalize, desc: internal packages import no public one}
        client-go:
          files:
            - $all
            - "!$test"
            - "!${base-path}/apply/kube/**"
            - "!${base-path}/apply/ctrlclient/**"
            - "!${base-path}/examples/**"
            - "!${base-path}/internal/testbed/controlplane/**"
            - "!${base-path}/internal/testbed/bench/**"
          deny:
            - {pkg: k8s.io/client-go, desc: apply/kube is the only library package that links client-go}
            - {pkg: github.com/keelson-sdk/keelson/apply/kube, desc: it links client-go}
            - {pkg: github.com/keelson-sdk/keelson/internal/testbed/controlplane, desc: it links client-go}
        heavy:
          files:
            - $all
            - "!${base-path}/apply/ctrlclient/**"
            - "!${base-path}/examples/{controller,operator}/**"
            - "!${base-path}/internal/testbed/bench/**"
          deny:
            - {pkg: k8s.io/api/, desc: typed clients and objects belong in a nested module}
            - {pkg: k8s.io/client-go/discovery, desc: typed clients and objects belong in a nested module}
            - {pkg: k8s.io/client-go/kubernetes, desc: typed clients and objects belong in a nested module}
            - {pkg: k8s.io/client-go/restmapper, desc: typed clients and objects belong in a nested module}
            - {pkg: k8s.io/kubernetes, desc: hosts cannot import it without replace lines}
            - {pkg: sigs.k8s.io/controller-runtime, desc: it belongs in a nested module}
        ctrlclient:
          files: ["${base-path}/apply/ctrlclient/**", "!$test"]
          deny:
            - {pkg: github.com/keelson-sdk/keelson/internal, desc: a host may pair this module with a later library}
        examples:
          files: ["${base-path}/examples/**", "!$test"]
          deny:
            - {pkg: github.com/keelson-sdk/keelson/internal, desc: examples use the public API only}
  exclusions:
    rules:
      # A new file of these packages is held to the rules for deciding code, unless it is listed below.
      - linters: [forbidigo]
        path-except: ^(hooks|apply|internal/(apierr|ownership|pods|refs|write))/[^/]+\.go$
      - linters: [forbidigo]
        path: _test\.go$
      - linters: [forbidigo]
        path: ^apply/(archive|cache|cachedclient|estatefinder|guardedsync|historian|kindfinder|list|notebook|notingclient|objectreader|plandescriber|previewdelete|rollback)\.go$
      - linters: [forbidigo]
        path: ^hooks/(caller|caller_funcs|client|clientfuncs|clock|connect|diagnose|driver|driver_needs|driver_stages|funccall|machine|memory|prefetch|preview|readahead|run|watches)\.go$
      - linters: [forbidigo]
        path: ^apply/(connect|delete|drive|engine|forget|keeper|namespace|observe|observe_ahead|observe_objects|predictor|predictor_cures|prepare|prepare_replicas|preview|previewhooks|retract|runner|secretstore|session|status|store|sync|testhooks)\.go$

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/keelson-sdk/keelson]
