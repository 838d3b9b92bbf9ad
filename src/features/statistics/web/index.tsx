import type { Extension } from '../../../web/extension.js';
import { LastDay } from './availability.js';
import { TrendsPage } from './trends.js';

export default {
  page: { title: 'Trends', path: 'trends', View: TrendsPage },
  TargetSection: LastDay,
} satisfies Extension;
