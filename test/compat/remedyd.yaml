version: 1
listen: 127.0.0.1:0
notify:
  oncall: { webhook: '${PAGER_URL}', repeat: { every: 20d } }
tokens:
  wallboard: { token: '${VIEWER_TOKEN}', roles: viewer }
storm: { enabled: false }
skills:
  tidy:
    scan: echo scan >> tidy.steps
    remediate: echo remediate >> tidy.steps
    verify: echo verify >> tidy.steps; test -e reopened || exec sleep 600
policy:
  approvalTtl: 20d
repair:
  investigation: { after: 100ms }
defaults:
  caps: { max: 2, window: 20d }
  backoff: 0s
  verify: { settle: 50ms, watch: 20d }
  drift: { enabled: false }
targets:
  looping:
    process: { command: 'echo "Error: listen EADDRINUSE: address already in use :::8080"; exit 1', cwd: / }
  stopped:
    process: { command: exec sleep 600, cwd: / }
  held:
    process: { command: exec sleep 600, cwd: / }
  asking:
    mode: ask
    exec: { restart: touch asking.restarted }
  pinned:
    process: { command: exec sleep 600, cwd: / }
    revision: two
  store:
  shop:
    repair:
      schemas:
        POST /orders:
          type: object
          required: [amount]
          properties: { amount: { type: number } }
