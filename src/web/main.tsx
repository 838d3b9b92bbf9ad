import { render } from 'preact';
import { EXTENSIONS } from '../app/web/extensions.js';
import { App } from './app.js';
import { place, replacePlace } from './client/place.js';
import { signIn } from './client/session.js';
import { Extensions } from './extension.js';

/** `remedyd open` links to `#/signin/<code>`, and then where to go. The code leaves the address before it is spent. */
async function takeCode(): Promise<void> {
  const [section, code, ...onward] = place.value.segments;
  if (section !== 'signin') return;
  replacePlace(`#/${onward.map(encodeURIComponent).join('/')}`);
  if (code !== undefined) await signIn({ code });
}

await takeCode();
place.follow(() => void takeCode());
render(
  <Extensions.Provider value={EXTENSIONS}>
    <App />
  </Extensions.Provider>,
  document.body,
);
