// Usage: slow-link.cjs BYTES_PER_SECOND ROUND_TRIP_MS CUT_FILE PROGRAM...
// A proxy command with a slow link to PROGRAM. It buffers without limit, and carries nothing once CUT_FILE exists.
const { spawn } = require("node:child_process");
const { existsSync } = require("node:fs");

const PACKET_BYTES = 8192;
const [rate, roundTripMs, cutFile, program, ...args] = process.argv.slice(2);
const far = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });

function carry(from, to) {
    const queue = [];
    let freeAt = 0;
    from.on("data", (chunk) => {
        for (let start = 0; start < chunk.length; start += PACKET_BYTES) {
            const packet = chunk.subarray(start, start + PACKET_BYTES);
            freeAt = Math.max(freeAt, performance.now()) + (1000 * packet.length) / rate;
            queue.push({ packet, due: freeAt + roundTripMs / 2 });
        }
    }).on("end", () => process.exit());
    setInterval(() => {
        while (queue[0]?.due <= performance.now() && !existsSync(cutFile)) to.write(queue.shift().packet);
    }, 20);
}

carry(process.stdin, far.stdin);
carry(far.stdout, process.stdout);
