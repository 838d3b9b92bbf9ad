import type { VNode } from 'preact';
import { turnedAway } from '../client/api.js';
import { signIn } from '../client/session.js';
import { useSignal } from '../client/signal.js';
import { sentence } from '../parts/words.js';

export function SignInPage(): VNode {
  const refusal = useSignal(turnedAway);
  return (
    <main class="door">
      <form
        class="card padded stack"
        onSubmit={(event) => {
          event.preventDefault();
          void signIn({ token: new FormData(event.currentTarget).get('token') as string });
        }}
      >
        <h1 class="brand">
          <img src="icon.svg" alt="" width="28" height="28" /> Sign in to remedyd
        </h1>
        <p class="muted">
          Run <code>remedyd open</code> where the daemon runs, or paste your token here.
        </p>
        {refusal !== null && (
          <p class="banner bad" role="alert">
            {sentence(refusal)}
          </p>
        )}
        <label class="field">
          <strong>Token</strong>
          <input name="token" type="password" autocomplete="current-password" required autofocus />
        </label>
        <button class="primary">Sign in</button>
      </form>
    </main>
  );
}
