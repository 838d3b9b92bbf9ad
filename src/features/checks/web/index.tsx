import type { Extension } from '../../../web/extension.js';
import { ChecksPage } from './checks.js';

export default { page: { title: 'Checks', path: 'checks', View: ChecksPage } } satisfies Extension;
