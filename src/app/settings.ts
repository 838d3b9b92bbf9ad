import { ConfigReader } from '../config/load.js';
import { section as probe } from '../detectors/probe/config.js';
import { section as child } from '../rungs/process/config.js';
import { DETECTORS } from './detectors.js';
import { FEATURES } from './features.js';
import { RUNGS } from './rungs.js';

const modules = await Promise.all([...RUNGS, ...DETECTORS, ...FEATURES].flatMap(({ config }) => config?.() ?? []));
const reader = new ConfigReader([child, probe, ...modules.map(({ section }) => section)]);

export const configSchema = reader.schema;
export const loadSettings = reader.file.bind(reader);
export const settingsForCommand = reader.command.bind(reader);
