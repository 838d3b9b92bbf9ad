import t from 'tap';
import { maskIds, methodOf, routeTemplate } from '../../../dist/text/route-template.js';

t.test('plain words stay, ids become :id and all else :x', async (t) => {
  const cases = {
    '/orders/41/pay?card=4111#top': '/orders/:id/pay',
    '/users/3F2504E0-4F89-11D3-9A0C-0305E82C3301/': '/users/:id',
    '/blobs/da39a3ee5e6b4b0d3255bfef95601890afd80709/9fceb02': '/blobs/:id/:id',
    '/api/v1/user-settings/getUserById': '/api/v1/user-settings/getUserById',
    '/static/app.min.js': '/static/app.min.js',
    '/static/app.3f9a1c.js': '/static/:x',
    '/.well-known/oauth2/feed/decade': '/.well-known/oauth2/feed/decade',
    '/users/ann@shop.example/ann.lee/ann%40shop': '/users/:x/:x/:x',
    '/reset/aZkQwErTyUiOp/k3j9x0q/xkcdqwrtzp': '/reset/:x/:x/:x',
    '/a/../\u001b[2J/café/\n': '/a/:x/:x/:x/:x',
    'https://ann:secret@shop.example:8443/orders//7?a=/b': '/orders/:id',
    'http://shop.example': '/',
    '': '/',
    '*': '/:x',
    ['/a'.repeat(5000)]: `${'/a'.repeat(8)}/:x`,
    [`/${'a'.repeat(10_000_000)}z/b`]: '/:id',
  };
  for (const [path, template] of Object.entries(cases)) t.equal(routeTemplate(path), template, template);
});

t.test('any path gives a short, safe template that is its own template', async (t) => {
  const pieces = [
    '/',
    '/41',
    '/v1',
    '/notifications-and-announcements'.repeat(2),
    '?',
    '#',
    ':id',
    'http://',
    'a',
    '.',
  ];
  pieces.push('%2F', '\0', '\n', ' ', '\u202e', '\ud800', '<b>');
  const longer = (paths) => paths.flatMap((path) => pieces.map((piece) => path + piece));
  const wrong = longer(longer(longer(pieces))).filter((raw) => {
    const template = routeTemplate(raw);
    const safe = /^(\/|(\/(:id|:x|[\w.-]+))+)$/.test(template) && template.length <= 123;
    return !safe || routeTemplate(template) !== template || routeTemplate(maskIds(raw)) !== template;
  });
  t.same(wrong.slice(0, 5), []);
});

t.test('a method is known or OTHER', async (t) => {
  t.same(['POST', 'PROPFIND', 'get', 'GET\n', ''].map(methodOf), ['POST', 'PROPFIND', 'OTHER', 'OTHER', 'OTHER']);
});
