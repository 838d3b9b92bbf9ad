// Preloaded, it makes any of our processes crash on SIGUSR2, with a secret in the error.
process.on('SIGUSR2', () => {
  throw Object.assign(new TypeError(`cannot use ${process.env.SESSION}`), { headers: { cookie: process.env.SESSION } });
});
