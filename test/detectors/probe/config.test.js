import { refuses, target } from '../../config/files.js';

refuses('mistakes', [[target('probe: { tcp: "127.0.0.1:1", timeout: 1s, slow: 1s }'), /probe\.slow: must be shorter/]]);
