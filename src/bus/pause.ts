export { succeedsWithin } from '../clock/pause.js';
