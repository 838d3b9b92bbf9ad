// Makes the OpenAPI document from the built route table. Run as a program, it writes contracts/openapi.json.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { ROUTES } from './routes.js';
import { fromZod, viewSchemas } from './view-schemas.js';

export const OPENAPI_FILE = new URL('../../contracts/openapi.json', import.meta.url);

const isMediaType = (response) => response.includes('/');
const json = (name) => ({ 'application/json': { schema: { $ref: `#/components/schemas/${name}` } } });
const failure = (description) => ({ description, content: json('Failure') });
const shared = (name) => ({ $ref: `#/components/responses/${name}` });

/** `GET /api/v1/targets/{name}` is getTargetsByName. */
function operationId({ method, path }) {
  const words = path
    .replace('/api/v1', '')
    .replaceAll('{', 'by-')
    .match(/[a-z\d]+/gi) ?? ['page'];
  return method.toLowerCase() + words.map((word) => word[0].toUpperCase() + word.slice(1)).join('');
}

function operation(route) {
  const { path, role, summary, query = {}, request, response, status = 200 } = route;
  const schema = { type: 'string' };
  const parameters = [
    ...[...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({ name, in: 'path', required: true, schema })),
    ...Object.entries(query).map(([name, description]) => ({ name, in: 'query', description, schema })),
  ];
  return {
    operationId: operationId(route),
    summary,
    security: role === null ? [] : [{ token: [role] }],
    ...(parameters.length > 0 && { parameters }),
    ...(request && {
      requestBody: {
        required: !request.safeParse({}).success,
        content: { 'application/json': { schema: fromZod(request) } },
      },
    }),
    responses: {
      [status]: { description: 'Success.', content: isMediaType(response) ? { [response]: {} } : json(response) },
      ...(role !== null && { 401: shared('Unauthorized'), 403: shared('Forbidden') }),
      ...(response === 'Readiness' && { 503: { description: 'It is not ready.', content: json(response) } }),
      default: shared('Failed'),
    },
  };
}

export async function openApiText() {
  const { version, description } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  const paths = {};
  for (const route of ROUTES) (paths[route.path] ??= {})[route.method.toLowerCase()] = operation(route);
  const types = new Set(['Failure', ...ROUTES.map(({ response }) => response).filter((each) => !isMediaType(each))]);
  const document = {
    openapi: '3.1.0',
    info: { title: 'remedyd', version, description },
    paths,
    components: {
      securitySchemes: {
        token: {
          type: 'http',
          scheme: 'bearer',
          description: 'A token or a session. Each operation names the role that it needs.',
        },
      },
      responses: {
        Unauthorized: failure('The token is missing, wrong, expired or revoked.'),
        Forbidden: failure('The token lacks the role, or may not speak as that source.'),
        Failed: failure('The request was refused, or failed.'),
      },
      schemas: await viewSchemas([...types]),
    },
  };
  return `${JSON.stringify(document, null, 2)}\n`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(OPENAPI_FILE, await openApiText());
