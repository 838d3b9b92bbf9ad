// A tour of remedyd with the real daemon and real processes. Run it with `npm run demo`.
import { interruption } from './interruption.js';
import { command, heading, say } from './narrator.js';
import { SCENES } from './scenes.js';
import { Stage } from './stage.js';

const stage = new Stage(interruption.signal);
try {
  heading('remedyd: the remedy that fits the cause, a check that it worked, and a page only when needed');
  say(
    'Here it looks after three processes: api, a web service; batch, work that can wait; and worker, which takes ' +
      'jobs from a queue. Lines marked "remedyd" are read from the daemon, and "webhook" is what the pager receives.',
  );
  command(['run']);
  await stage.open();
  for (const scene of SCENES) await scene(stage);
  heading('Your turn');
  say('The configuration behind all this is deploy/examples/demo/remedyd.yaml, and the manual is in docs/.');
} catch (error) {
  if (!interruption.signal.aborted) {
    const lastLines = stage.read('remedyd.log').trimEnd().split('\n').slice(-10).join('\n');
    console.error(`\nThe demo failed: ${error.message}\nThe daemon's log ends:\n${lastLines}`);
    process.exitCode = 1;
  }
} finally {
  await stage.close();
}
