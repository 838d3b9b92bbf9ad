import { join } from 'node:path';
import t from 'tap';
import { stringify } from 'yaml';
import { loadSettings } from '../../../dist/app/settings.js';
import { BodyRedactor } from '../../../dist/payload/redact.js';
import { DRIFTED, GOOD, ORDER } from './rig.js';

function load(t, schema, files = {}, more = {}) {
  const config = stringify({
    targets: { api: { accessLog: 'a.log', repair: { schemas: { 'POST /orders/{id}': schema }, ...more } } },
  });
  return loadSettings(
    join(t.testdir({ ...files, 'remedyd.yaml': config }), 'remedyd.yaml'),
    {},
  ).settings.transforms.targets.get('api').routes[0];
}

const json = JSON.stringify(ORDER, null, '\t');
const { amount, customerId } = ORDER.properties;
const withAmount = (schema, more) => ({ ...ORDER, properties: { customerId, amount: schema }, ...more });
const FORMS = {
  inline: [withAmount({ type: ['number', null], minimum: 1 })],
  'JSON from Windows': ['s.json', { 's.json': `\uFEFF${json.replaceAll('\n', '\r\n')}` }],
  'UTF-16': ['s.json', { 's.json': Buffer.from(`\uFEFF${json}`, 'utf16le') }],
  'comments and a trailing comma': [
    's.json',
    { 's.json': `// Orders\n${json.replace(/\n}$/, ', /* see */ "title": "http://x", // last\n}')}` },
  ],
  YAML: ['s.yml', { 's.yml': stringify(ORDER) }],
  'draft 4': [
    withAmount(
      { type: 'number', minimum: 0, exclusiveMinimum: true },
      { $schema: 'http://json-schema.org/draft-04/schema#', id: 'order' },
    ),
  ],
  'draft 2020-12': [
    withAmount(
      { $ref: '#/$defs/amount' },
      { $schema: 'https://json-schema.org/draft/2020-12/schema', $id: 'https://example.com/order', $defs: { amount } },
    ),
  ],
  'a file that refers to another': [
    'a/s.json',
    { a: { 's.json': JSON.stringify(withAmount({ $ref: '../b.yaml#/amount' })) }, 'b.yaml': stringify({ amount }) },
  ],
  OpenAPI: [
    'api.yaml#/components/schemas/Order',
    {
      'api.yaml': stringify({
        openapi: '3.0.3',
        components: {
          schemas: {
            Order: withAmount(
              { $ref: '#/components/schemas/Amount' },
              { additionalProperties: { anyOf: [{ type: 'string' }, { $ref: '#/components/schemas/Order' }] } },
            ),
            Amount: { ...amount, format: 'money', nullable: true, example: 3 },
          },
        },
      }),
    },
  ],
};
for (const [name, [written, files]] of Object.entries(FORMS)) {
  t.test(`a schema may be ${name}`, async (t) => {
    const { route, schema } = load(t, written, files);
    const redactor = new BodyRedactor(schema);
    t.equal(route, 'POST /orders/:id');
    t.same(
      [GOOD, { ...GOOD, amount: 0 }, DRIFTED].map((body) => redactor.validator.fits(redactor.redact(body))),
      [true, false, false],
    );
  });
}

const FAULTS = [
  [/remedyd\.yaml:\d+:\d+: .*s\.json: no such file/, 's.json'],
  [/s\.json is not valid JSON: .* line \d/, 's.json', { 's.json': json.slice(0, -4) }],
  [/expected a JSON Schema/, 's.json', { 's.json': JSON.stringify(GOOD) }],
  [/expected a JSON Schema/, 's.json', { 's.json': '' }],
  [/is an OpenAPI document; name one schema/, 's.yaml', { 's.yaml': 'openapi: 3.1.0' }],
  [/has nothing at #\/Order/, 's.json#/Order', { 's.json': json }],
  [/not a valid JSON Schema: #\/properties\/amount\/type/, withAmount({ type: 'float' })],
  [/can't resolve reference https:/, withAmount({ $ref: 'https://example.com/amount.json' })],
  [/handlers.*this route has no schema/, ORDER, {}, { handlers: { 'PUT /orders': 'server.js' } }],
];
for (const [message, ...args] of FAULTS) {
  t.test(`refused: ${message.source}`, async (t) => t.throws(() => load(t, ...args), { message }));
}

t.test('what a pattern spells out at its start is not kept all through a value', async (t) => {
  const redactor = new BodyRedactor({ properties: { card: { type: 'string', pattern: '^4[0-9]{3}( [0-9]{4}){3}$' } } });
  const [one, other] = ['4142 0044 7384 9400', '4905 4431 2240 1178'].map((card) => redactor.redact({ card }));
  t.ok(redactor.validator.fits(one));
  t.same(one, other);
});
