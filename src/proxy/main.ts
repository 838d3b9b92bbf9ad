// The front proxy's entry point. Its path is part of a running proxy's generation, so moving it would restart them all.
import '../rungs/proxy/server/main.js';
