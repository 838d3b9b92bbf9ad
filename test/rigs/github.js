import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { gitIn } from './repo.js';

/**
 * The pull requests of GitHub's REST API for one private repository, whose branches are those of the bare `origin`.
 * Each of `faults` spoils one request with its `method`: by `status`, `headers` and `message`, or by `drop`, which does
 * the work and loses the answer.
 */
export async function startGitHub(t, { origin, repository = 'acme/shop', token = 'test-token-0123456789' }) {
  const [owner] = repository.split('/');
  const github = { repository, token, url: '', pulls: [], requests: [], faults: [] };
  const invalid = (error) => [422, { message: 'Validation Failed', errors: [{ resource: 'PullRequest', ...error }] }];

  function tipOf(branch) {
    return gitIn(origin, 'for-each-ref', '--format=%(objectname)', `refs/heads/${branch}`);
  }

  function create({ title, body, head, base }) {
    const sha = tipOf(head);
    if (!title) return invalid({ field: 'title', code: 'missing_field' });
    if (!sha || !tipOf(base)) return invalid({ field: sha ? 'base' : 'head', code: 'invalid' });
    if (github.pulls.some((pull) => pull.state === 'open' && pull.head.ref === head && pull.base.ref === base))
      return invalid({ code: 'custom', message: `A pull request already exists for ${owner}:${head}.` });
    const number = github.pulls.length + 1;
    const links = {
      html_url: `${github.url}/${repository}/pull/${number}`,
      head: { ref: head, sha },
      base: { ref: base },
    };
    github.pulls.push({ number, title, body, state: 'open', merged_at: null, ...links });
    return [201, github.pulls.at(-1)];
  }

  function answer({ method, headers }, url, body) {
    if (!headers['user-agent']) return [403, { message: 'Please make sure your request has a User-Agent header' }];
    if (headers.authorization && headers.authorization.split(' ')[1] !== token)
      return [401, { message: 'Bad credentials' }];
    if (!headers.authorization || url.pathname !== `/repos/${repository}/pulls`) return [404, { message: 'Not Found' }];
    if (method === 'POST') return create(JSON.parse(body));
    const { head = '', state = 'open' } = Object.fromEntries(url.searchParams);
    const wanted = (pull) => !head.includes(':') || head === `${owner}:${pull.head.ref}`;
    return [200, github.pulls.filter((pull) => wanted(pull) && (state === 'all' || state === pull.state))];
  }

  const server = createServer(async (request, response) => {
    const url = new URL(request.url, github.url);
    const body = await text(request);
    github.requests.push({ method: request.method, path: url.pathname, headers: request.headers });
    const fault = github.faults[0]?.method === request.method ? github.faults.shift() : {};
    const [status, json] = fault.status
      ? [fault.status, fault.json ?? { message: fault.message ?? 'Failed' }]
      : answer(request, url, body);
    if (fault.drop) request.socket.destroy();
    else response.writeHead(status, { 'content-type': 'application/json', ...fault.headers }).end(JSON.stringify(json));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => {
    server.close();
    server.closeAllConnections();
  });
  github.url = `http://127.0.0.1:${server.address().port}`;
  return github;
}
