import { json } from 'node:stream/consumers';
import { isDenial, messageOf } from '../../text/errors.js';
import { result } from '../port.js';
import { clean, type Order } from './clean.js';

const ended = await clean((await json(process.stdin)) as Order).catch((error: unknown) =>
  result(isDenial(error) ? 'denied' : 'failed', messageOf(error)),
);
process.stdout.write(`${JSON.stringify(ended)}\n`);
