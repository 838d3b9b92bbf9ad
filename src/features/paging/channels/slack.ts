import type { Channel } from '../channel.js';
import { post, reach } from '../http.js';
import type { ChannelSettings } from '../settings.js';
import { labelOf, layOut, utf8Bytes } from './layout.js';

/** With the line that heads it, under the 3,000 characters of a section, the least of Slack's limits on text. */
const TEXT_MAX = 2800;

/** Angle brackets are what makes a mention or a link. */
function escape(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

/** An incoming webhook. Formatting, the linking of names and previews are all off. */
export function slack(settings: ChannelSettings, source: string): Channel {
  return {
    // One message a second, and a little over for the jitter of the network.
    pace: { burst: 1, everyMs: 1100 },
    reach: () => reach(settings),
    send(message) {
      const body = layOut(message, TEXT_MAX, (text) => utf8Bytes(escape(text)));
      const text = escape(`${source}: ${labelOf(message).toUpperCase()}\n${body}`);
      return post(
        settings,
        JSON.stringify({ text, mrkdwn: false, link_names: false, unfurl_links: false, unfurl_media: false }),
      );
    },
  };
}
