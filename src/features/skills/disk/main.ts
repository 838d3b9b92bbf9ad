import { json } from 'node:stream/consumers';
import { reportCrashes } from '../../../sys/crash-report.js';
import { isDenial, messageOf } from '../../../text/errors.js';
import { result } from '../ending.js';
import { clean, type CleanRequest } from './clean.js';

reportCrashes();
const ended = await clean((await json(process.stdin)) as CleanRequest).catch((error: unknown) =>
  result(isDenial(error) ? 'denied' : 'failed', messageOf(error)),
);
process.stdout.write(`${JSON.stringify(ended)}\n`);
