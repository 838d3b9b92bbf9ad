import { refuses, target } from '../../config/files.js';

refuses('mistakes', [
  [target('controller: {}'), /controller.name: is required/],
  [target('controller: { name: a.b }'), /expected up to 64/],
  [target('controller: { name: a, actions: page }'), /expected one of restart, shed, redeploy/],
]);
