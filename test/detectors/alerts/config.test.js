import { refuses, target } from '../../config/files.js';

refuses('mistakes', [
  ...['w-{id', 'w-{}', '{a}-b}', '{{id}}'].map((name) => [
    `${target('')}\nalerts: [{ match: {}, target: "${name}", class: crash }]`,
    /alerts\[0\]\.target: .* has a brace that encloses no label/,
  ]),
]);
