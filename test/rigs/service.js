// A small HTTP service for the daemon to look after. Files in its working folder make it ill:
//   <NAME>.crash   it exits with code 1, at start or when the file appears
//   <NAME>.sick    every request is answered 500
// With DATABASE_PORT it answers 503 while nothing listens there, and logs why unless QUIET is set.
// /hang makes this one instance stop answering. Each start appends its pid to <NAME>.starts.
import { once } from 'node:events';
import { appendFileSync, existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';

const { NAME, PORT, START_DELAY_MS = '0', DATABASE_PORT, QUIET } = process.env;
let hung = false;

function crashIfTold() {
  if (existsSync(`${NAME}.crash`)) throw new Error(`${NAME} was told to crash`);
}

async function reachesDatabase() {
  const socket = connect(Number(DATABASE_PORT), '127.0.0.1');
  try {
    await once(socket, 'connect');
    return true;
  } catch (error) {
    if (!QUIET) console.error(`query failed: ${error.message}`);
    return false;
  } finally {
    socket.destroy();
  }
}

appendFileSync(`${NAME}.starts`, `${process.pid}\n`);
crashIfTold();
setInterval(crashIfTold, 25);

const server = createServer(async (request, response) => {
  if (hung) return;
  hung = request.url === '/hang';
  const away = DATABASE_PORT && !(await reachesDatabase());
  response.writeHead(away ? 503 : existsSync(`${NAME}.sick`) ? 500 : 200).end(String(process.pid));
});
setTimeout(() => server.listen(Number(PORT), '127.0.0.1'), Number(START_DELAY_MS));
