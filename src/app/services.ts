import { FEATURES } from './features.js';

/** The features that have a part in the running daemon. */
export const SERVICES = await Promise.all(
  FEATURES.flatMap(({ name, service }) => service?.().then((module) => ({ name, service: module.service })) ?? []),
);
