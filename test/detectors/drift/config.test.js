import { refuses, target } from '../../config/files.js';

refuses('mistakes', [
  [target('drift: { every: 0s }'), /drift\.every/],
  [target('drift: { enabled: maybe }'), /drift\.enabled/],
]);
