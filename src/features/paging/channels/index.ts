import type { Channel } from '../channel.js';
import type { ChannelSettings } from '../settings.js';
import { alertmanager } from './alertmanager.js';
import { ntfy } from './ntfy.js';
import { pagerduty } from './pagerduty.js';
import { slack } from './slack.js';
import { webhook } from './webhook.js';

/** `daemon` is the name of the daemon that speaks. */
export function createChannel(settings: ChannelSettings, daemon: string): Channel {
  const { service } = settings;
  const source = `remedyd ${daemon}`;
  switch (service.kind) {
    case 'webhook':
      return webhook(settings, service.secrets);
    case 'pagerduty':
      return pagerduty(settings, service, source);
    case 'slack':
      return slack(settings, source);
    case 'ntfy':
      return ntfy(settings, source);
    case 'alertmanager':
      return alertmanager(settings, service, daemon);
  }
}
