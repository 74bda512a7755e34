// One server of fleet.js as a stdio program. Arguments: the fleet's socket port, and the server's name.
import net from 'node:net';

const [port, name] = process.argv.slice(2);
const socket = net.connect(Number(port), '127.0.0.1').setNoDelay();
socket.write(`${name}\n`);
process.stdin.pipe(socket).pipe(process.stdout);
