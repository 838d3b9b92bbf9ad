import picomatch from 'picomatch';

/** One file of a change. */
export interface Edit {
  /** From the mapped folder. */
  readonly path: string;
  readonly before: string | null;
  readonly added: readonly string[];
  readonly removed: readonly string[];
}

interface Guard {
  /** A refusal is named after it, as in `protected-auth`. */
  readonly kind: string;
  readonly what: string;
  /** Names of files and folders, at any depth. These bind a new test too. */
  readonly names?: string;
  /** A word of the path. A test may be named after anything. */
  readonly word?: RegExp;
  /** A line that code may neither gain nor lose. */
  readonly line?: RegExp;
}

const GUARDS: readonly Guard[] = [
  { kind: 'remedyd', what: "remedyd's own files", names: 'remedyd.* remedyd-*.{yaml,yml,json} .remedyd' },
  {
    kind: 'credentials',
    what: 'credentials',
    names: '.env .env.* *.env *.{pem,key,crt,p12,pfx,jks,creds} id_{rsa,ecdsa,ed25519}* .netrc .htpasswd .ssh .aws',
    word: /^(secrets?|credentials?|passwords?)$/,
  },
  {
    kind: 'dependencies',
    what: 'dependencies',
    names: `package.json package-lock.json npm-shrinkwrap.json pnpm-*.yaml *.lock bun.lockb deno.json .npmrc .yarnrc*
      .yarn .pnp.* .nvmrc node_modules vendor requirements*.txt pyproject.toml setup.py Pipfile go.{mod,sum,work}
      Cargo.toml Gemfile *.gemspec composer.json pom.xml *.gradle *.gradle.kts *.csproj Dockerfile* *compose.{yaml,yml}`,
  },
  {
    kind: 'test-configuration',
    what: 'the configuration of tests and builds',
    names: `{jest,vitest,vite,ava,playwright,cypress,karma,babel,tap}.{config,conf,setup,workspace}.* setupTests.*
      .mocharc* mocha.opts .taprc .nycrc* .c8rc* .babelrc* tsconfig*.json __mocks__ conftest.py pytest.ini tox.ini
      setup.cfg .coveragerc .rspec {spec,rails,test}_helper.rb phpunit.xml* Makefile .github .gitlab-ci.yml .circleci
      Jenkinsfile .husky .githooks .gitignore .gitattributes .gitmodules`,
  },
  {
    kind: 'auth',
    what: 'authentication and authorisation',
    word: /^(o?auth[nz2]?|authenticat\w*|authori[sz]\w*|login|permissions?|acl|rbac|jwt|csrf|sessions?)$/,
    line: /authenticat|authori[sz]|\b(?:require|check|verify|ensure)_?(?:auth(?!or)|login|role|token|admin)|\bis_?admin\b|\bhas_?(?:role|permission)|\b(?:jwt|passport|bcrypt)\.|login_required/i,
  },
  {
    kind: 'validation',
    what: 'schemas and validation',
    names: '*.{proto,graphql,gql,xsd,avsc,prisma}',
    word: /^(schemas?|validat\w*|migrations?|openapi|swagger)$/,
    line: /\bvalidate\w*\(|\b(?:z|Joi|yup|ajv)\.\w+\(|schema\.(?:safeParse|parse)\(/i,
  },
  {
    kind: 'routes',
    what: 'route tables',
    names: '{routes,router,routing}.* *.{routes,router}.* urls.py {routes,router}/index.*',
    line: /\b(?:app|\w*router|server|fastify|api|mux|bp)\.(?:(?:get|post|put|patch|delete|all|route|handle\w*)\(\s*['"`]\/|use\()|['"`](?:GET|POST|PUT|PATCH|DELETE) \//i,
  },
];

const CREDENTIAL =
  /-----BEGIN [A-Z ]*PRIVATE KEY|\b(?:AKIA[A-Z0-9]{16}|gh[pousr]_\w{30,}|sk-[\w-]{20,}|xox[bap]-[\w-]{10,})|:\/\/[^\s:/@]+:[^\s/@$]+@/;
const ASSIGNED_CREDENTIAL = /(?:password|passwd|secret|token|api_?key)['"]?\s*[:=]\s*['"][^'"\s]{8,}['"]/i;
const DESTINATION =
  /\b[a-z][a-z0-9+]{1,15}:\/\/(?:[^\s/@'"`]*@)?([\w.-]+|\[[\da-f:]+\])|['"`]((?:\d{1,3}\.){3}\d{1,3})\b|\bhost(?:name)?['"]?\s*[:=]\s*['"`]([\w.-]+)/gi;
const HARMLESS_IN_TESTS = /^(localhost|127\.[\d.]+|\[::1\]|(.*\.)?(example(\.(com|org|net))?|test|invalid))$/;
const NETWORK_CALL =
  /\bfetch\(|\b(?:https?|http2|net|tls|dgram|dns|axios|requests|httpx)\.(?:request|get|post|put|connect|create(?:Connection|Socket)|resolve\w*|lookup)\(|\bnew WebSocket\(|\burlopen\(|\b(?:curl|wget) /g;

/** A pattern that names a folder covers all that is in it. */
export function matcher(patterns: readonly string[], nocase = false): (path: string) => boolean {
  const all = patterns.flatMap((pattern) => [pattern, `${pattern}/**`]);
  return all.length === 0 ? () => false : picomatch(all, { dot: true, nocase });
}

function wordsOf(path: string): string[] {
  const spaced = path.replace(/([a-z\d])([A-Z])/g, '$1 $2');
  return spaced.toLowerCase().split(/[^a-z\d]+/);
}

function destinationsIn(text: string): string[] {
  return [...text.matchAll(DESTINATION)].map(([, url, address, host]) => (url ?? address ?? host ?? '').toLowerCase());
}

function newDestination({ path, before, added, removed }: Edit, isTest: boolean): string | undefined {
  const known = new Set(destinationsIn(before ?? ''));
  const host = destinationsIn(added.join('\n')).find(
    (each) => !known.has(each) && !(isTest && HARMLESS_IN_TESTS.test(each)),
  );
  if (host !== undefined) return `${path} names a new network destination, ${host}`;
  const calls = (lines: readonly string[]): number => lines.join('\n').match(NETWORK_CALL)?.length ?? 0;
  return !isTest && calls(added) > calls(removed) ? `${path} makes a new call to the network` : undefined;
}

/** Lines that were only moved or indented are no change. */
function changedLines({ added, removed }: Edit): string[] {
  const balance = new Map<string, number>();
  for (const line of added) balance.set(line.trim(), (balance.get(line.trim()) ?? 0) + 1);
  for (const line of removed) balance.set(line.trim(), (balance.get(line.trim()) ?? 0) - 1);
  return [...balance].flatMap(([line, count]) => (count === 0 ? [] : [line]));
}

/** The built-in protection that an edit runs into. These go by names and patterns, so they err in both directions. */
export function protectionOf(edit: Edit, isTest: boolean): { kind: string; why: string } | undefined {
  const { path, added } = edit;
  const lines = changedLines(edit);
  for (const { kind, what, names, word, line } of GUARDS) {
    const patterns = names?.split(/\s+/).map((name) => `**/${name}`) ?? [];
    const exempt = isTest && (kind === 'routes' || kind === 'validation');
    if ((!exempt && matcher(patterns, true)(path)) || (!isTest && wordsOf(path).some((each) => word?.test(each))))
      return { kind, why: `${path} is protected, as part of ${what}` };
    if (!isTest && lines.some((each) => line?.test(each))) return { kind, why: `${path} changes a line of ${what}` };
  }
  if (added.some((line) => CREDENTIAL.test(line) || (!isTest && ASSIGNED_CREDENTIAL.test(line))))
    return { kind: 'credentials', why: `${path} gains what looks like a credential` };
  const why = newDestination(edit, isTest);
  return why === undefined ? undefined : { kind: 'network', why };
}
