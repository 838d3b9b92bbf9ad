import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { priceOf } from './prices.js';

async function createOrder(request, response) {
  const order = await json(request);
  response.end(`charged ${order.amount.toFixed(2)} to ${order.customerId.toUpperCase()}`);
}

async function serve(request, response) {
  const { pathname, searchParams } = new URL(request.url, 'http://localhost');
  if (request.method === 'POST' && pathname === '/orders') return createOrder(request, response);
  if (pathname === '/price') return response.end(String(priceOf(50, searchParams.get('coupon'))));
  response.writeHead(pathname === '/health' ? 200 : 404).end();
}

createServer((request, response) =>
  serve(request, response).catch((error) => {
    console.error(error);
    response.writeHead(500).end('Internal Server Error');
  }),
).listen(process.env.PORT, '127.0.0.1');
