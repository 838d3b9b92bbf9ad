# The example copies this folder to a temporary one, makes shop/ a git checkout, and fills in the variables.
listen: 127.0.0.1:0

repair:
  investigation: { after: 200ms }
  # A real one would be a coding agent's command line, with its key under env, and network: true.
  agent: { command: 'node "$AGENT"', env: { AGENT: '${STAGE}/agent.mjs' }, timeout: 2m }
  sandbox: { kind: '${SANDBOX}', read: [agent.mjs], nice: 0 }

defaults:
  verify: { settle: 200ms }

targets:
  shop:
    process: { command: [node, server.js], cwd: shop, env: { PORT: '${SHOP_PORT}' } }
    probe: { http: 'http://127.0.0.1:${SHOP_PORT}/health', every: 500ms, timeout: 5s }
    proxy: { listen: '127.0.0.1:${PROXY_PORT}', upstream: 'http://127.0.0.1:${SHOP_PORT}' }
    errors: { count: 3, window: 1m, share: 0.1 }
    repair:
      repo: { path: shop }
      schemas:
        POST /orders: shop/order.schema.json
      fix:
        test: node test/all.js
        testOne: node
        allow: [prices.js]
