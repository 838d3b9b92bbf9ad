import type { Extension } from '../../../web/extension.js';
import { Channels } from './channels.js';

export default { below: { checks: Channels } } satisfies Extension;
