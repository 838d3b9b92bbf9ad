import { post } from '../http.js';
import { defineChannel } from './definition.js';
import { labelOf, layOut, utf8Bytes } from './layout.js';

/** With the line that heads it, under the 3,000 characters of a section, the least of Slack's limits on text. */
const TEXT_MAX = 2800;

/** Angle brackets are what makes a mention or a link. */
function escape(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

/** An incoming webhook. Formatting, the linking of names and previews are all off. */
export default defineChannel({
  address: ({ httpUrl }) => httpUrl.describe('The URL of a Slack incoming webhook.'),
  create: (settings, daemon) => ({
    // One message a second, and a little over for the jitter of the network.
    rateLimit: { burst: 1, everyMs: 1100 },
    send(message) {
      const body = layOut(message, TEXT_MAX, (text) => utf8Bytes(escape(text)));
      const text = escape(`remedyd ${daemon}: ${labelOf(message).toUpperCase()}\n${body}`);
      return post(
        settings,
        JSON.stringify({ text, mrkdwn: false, link_names: false, unfurl_links: false, unfurl_media: false }),
      );
    },
  }),
});
