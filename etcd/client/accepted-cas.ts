// Asks a member which CAs it accepts clients of. TLS 1.2 sends their names in the clear, and Node does not pass them on.
import { once } from "node:events";
import { connect } from "node:net";
import { Duplex, PassThrough } from "node:stream";
import { connect as connectTls } from "node:tls";
import { socketAddressOf } from "../../base/addresses";
import { CALL_DEADLINE_MS } from "./connection";

const [HANDSHAKE_RECORD, CERTIFICATE_REQUEST] = [22, 13];

/** Each name is in DER. Undefined if the member does not tell, as when it takes only TLS 1.3. */
export async function acceptedCasAt(address: string): Promise<Buffer[] | undefined> {
    const chunks: Buffer[] = [];
    const raw = connect(socketAddressOf(address));
    raw.on("data", (chunk: Buffer) => chunks.push(chunk));
    const socket = Duplex.from({ readable: raw.pipe(new PassThrough()), writable: raw });
    // We present no certificate and send no data, so the handshake is meant to fail.
    const tls = connectTls({ socket, maxVersion: "TLSv1.2", rejectUnauthorized: false });
    for (const stream of [raw, socket, tls]) stream.on("error", () => undefined);
    await once(tls, "secureConnect", { signal: AbortSignal.timeout(CALL_DEADLINE_MS) }).catch(() => undefined);
    raw.destroy();

    const records = framesOf(Buffer.concat(chunks), 3, 2).filter(({ type }) => type === HANDSHAKE_RECORD);
    const messages = framesOf(Buffer.concat(records.map(({ body }) => body)), 1, 3);
    const request = messages.find(({ type }) => type === CERTIFICATE_REQUEST)?.body;
    if (!request) return messages.length > 0 ? [] : undefined;
    // The kinds of key come first, then the algorithms, and then the names.
    const [, names] = framesOf(request.subarray(1 + request.readUInt8(0)), 0, 2);
    return names && framesOf(names.body, 0, 2).map(({ body }) => body);
}

/** Splits frames that each have `skip` bytes, of which the first is the type, and then a length of `width` bytes. */
function framesOf(bytes: Buffer, skip: number, width: number): { type: number; body: Buffer }[] {
    const frames = [];
    for (let at = 0; at + skip + width <= bytes.length;) {
        const start = at + skip + width;
        const end = start + bytes.readUIntBE(at + skip, width);
        frames.push({ type: bytes.readUInt8(at), body: bytes.subarray(start, end) });
        at = end;
    }
    return frames;
}
