import { PassThrough } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { ContainerInspectInfo } from 'dockerode';
import { openStream } from './client.js';
import type { DockerEngine, Limits } from './engine.js';
import { nameOf } from './selectors.js';

const LINES = 40;
const MAX_BYTES = 64 * 1024;

/** The last lines of a container's stdout and stderr, in the order that the engine kept them. */
export function tailOf(engine: DockerEngine, info: ContainerInspectInfo, options: Limits): Promise<string[]> {
  return engine.call(
    `read the log of ${nameOf(info)}`,
    async (docker) => {
      const body = await openStream(docker, `/containers/${info.Id}/logs`, { stdout: 1, stderr: 1, tail: LINES });
      const text = new PassThrough();
      let tail = Buffer.alloc(0);
      text.on('data', (chunk: Buffer) => (tail = Buffer.concat([tail, chunk]).subarray(-MAX_BYTES)));
      if (info.Config.Tty) body.on('data', (chunk: Buffer) => text.write(chunk));
      else docker.modem.demuxStream(body, text, text);
      await finished(body);
      await finished(text.end());
      // A line that has lost its start may begin with half a secret, which redaction would not know.
      const lines = tail.toString().split(/\r?\n/);
      return lines.slice(tail.length < MAX_BYTES ? 0 : 1, lines.at(-1) === '' ? -1 : undefined).slice(-LINES);
    },
    options,
  );
}
