import { post, withPath } from '../http.js';
import type { Message, Topic } from '../message.js';
import { defineChannel, severityOption } from './definition.js';
import { fit } from './layout.js';

const US_REGION_URL = 'https://events.pagerduty.com/v2/enqueue';
const SUMMARY_MAX = 1024;

/** Events API v2. A notice is a change event, which shows on the service and wakes nobody. */
export default defineChannel({
  address: ({ ANY_SCALAR, InvalidValue, scalar }) =>
    scalar('an integration key', ANY_SCALAR, (value) =>
      /^\S{32}$/.test(value.trim())
        ? value.trim()
        : new InvalidValue('expected an Events API v2 integration key, which has 32 characters'),
    ).describe('The integration key of a PagerDuty service (Events API v2).'),
  options: (schemas) => ({
    url: schemas.httpUrl.describe("where events go, if not to PagerDuty's US region."),
    severity: severityOption(schemas),
  }),
  resolve: (routingKey, { url, severity }) => ({
    url: url ?? US_REGION_URL,
    routingKey,
    severity: severity ?? 'critical',
    takesAcknowledgements: true,
  }),
  secrets: ({ routingKey }) => [routingKey],

  create(settings, daemon) {
    const { routingKey, severity } = settings.service;
    const events = withPath(settings.url, (path) => path || '/v2/enqueue');
    const changes = withPath(events, (path) => path.replace(/\/enqueue$/, '/change/enqueue'));
    const enqueue = (url: string, event: object): Promise<void> =>
      post({ ...settings, url }, JSON.stringify({ routing_key: routingKey, ...event }));
    const act = (action: string, { key }: Topic, rest?: object): Promise<void> =>
      enqueue(events, { event_action: action, dedup_key: key, ...rest });

    function describe(
      { summary, next, acknowledge, reasons, evidence, group, drill, url }: Message,
      more: object,
    ): object {
      const details = { summary, next, acknowledge, reasons, evidence, group, drill };
      return {
        payload: { summary: fit(summary, SUMMARY_MAX), source: `remedyd ${daemon}`, custom_details: details, ...more },
        links: [{ href: url, text: 'Open in remedyd' }],
      };
    }

    function trigger(message: Message, topic: Topic): Promise<void> {
      const { target: component, class: cause } = topic.labels;
      const more = { severity: message.type === 'test' ? 'info' : severity, component, class: cause };
      return act('trigger', topic, { ...describe(message, more), client: 'remedyd', client_url: message.url });
    }

    return {
      // 120 calls a minute for each key.
      rateLimit: { burst: 10, everyMs: 600 },
      async send(message, topic) {
        switch (message.type) {
          case 'page':
            return trigger(message, topic);
          case 'acknowledged':
            return act('acknowledge', topic);
          case 'resolved':
            return act('resolve', topic);
          case 'notice':
            return enqueue(changes, describe(message, { timestamp: message.incident?.updatedAt }));
          case 'test':
            await trigger(message, topic);
            return act('resolve', topic);
        }
      },
    };
  },
});
