import type { NotifySettings } from '../../contracts/notify-settings.js';
import { formsOfSecret } from '../../contracts/secrets.js';
import type { Section } from './section.js';

export const notify: Section<NotifySettings> = {
  resolve: (config) => ({
    channels: new Map(
      Object.entries(config.notify ?? {}).map(([key, { webhook, headers, timeout }]) => [
        key,
        { webhook, headers: headers ?? {}, timeoutMs: timeout ?? 10_000 },
      ]),
    ),
  }),
  secrets: ({ channels }) =>
    [...channels.values()].flatMap(({ webhook, headers }) =>
      [webhook, ...Object.values(headers)].flatMap(formsOfSecret),
    ),
};
