import { z } from 'zod';
import { bodyOf, commandRoute, HttpError, ok, unknownName, viewRoute, type Route } from '../../api/route.js';
import type { PagingFeature } from './feature.js';
import type { ChannelList, ChannelTrials } from './views.js';

const testRequest = z.strictObject({ channel: z.string().nullish().describe('Left out, every channel is tried.') });

export const ROUTES: readonly Route<PagingFeature>[] = [
  viewRoute('/channels', {
    summary: 'List the channels and the heartbeat, with how sending has gone.',
    response: 'ChannelList',
    answer: ({ service: paging }) =>
      ok({ channels: paging.channels(), heartbeat: paging.heartbeat() } satisfies ChannelList),
  }),
  commandRoute('/channels/test', {
    summary: 'Send a test message to one channel, or to all.',
    request: testRequest,
    response: 'ChannelTrials',
    async answer({ service: paging, body, actor }) {
      const channel = bodyOf(testRequest, body).channel ?? null;
      const names = paging.channels().map(({ name }) => name);
      if (channel !== null && !names.includes(channel)) unknownName('channel', channel, names);
      if (names.length === 0) throw new HttpError(409, 'no-channel', 'no channel is configured; add one under notify');
      const results = await Promise.all((channel === null ? names : [channel]).map((name) => paging.test(name, actor)));
      return ok({ ok: results.every((result) => result.ok), results } satisfies ChannelTrials);
    },
  }),
];
