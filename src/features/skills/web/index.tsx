import type { Extension } from '../../../web/extension.js';
import { SkillsPage } from './skills.js';

export default { page: { title: 'Skills', path: 'skills', View: SkillsPage } } satisfies Extension;
