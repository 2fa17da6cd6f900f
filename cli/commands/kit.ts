import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../base/errors";
import { replaceFile } from "../../base/files";
import { PACKAGE_USER } from "../../etcd/client/login";
import { EXIT, misuse } from "../exit";
import { requireWritable } from "../files";
import { kitText } from "../kit/file";
import type { Session } from "../session";
import { supersededNote } from "../report/health";

export async function kit(
    session: Session,
    flags: { out?: string; encryptTo?: string[]; pem?: string },
): Promise<number> {
    const { out, encryptTo = [], pem } = flags;
    const { terminal } = session;
    if (pem !== undefined) return writePem(session, pem);
    if (out === undefined) throw misuse("Pass --out FILE to save the kit, or --pem DIR to write the CAs.");
    const text = await kitText(session.kit, encryptTo);
    const isEncrypted = encryptTo.length > 0;
    if (out === "-") {
        if (process.stdout.isTTY && !isEncrypted)
            throw misuse("The kit would show its keys on this terminal. Pipe it, or pass a file.");
        process.stdout.write(text);
        return EXIT.ok;
    }
    await requireWritable([out], terminal);
    await replaceFile(out, text);
    // The file comes first, since the cluster may be slow to answer, or gone.
    for (const note of await session.looking((look) => supersededNote(session.kit, look))) terminal.say(note);
    const care = isEncrypted ? "Keep it and its key" : "It opens every door to the cluster. Keep it secret, and";
    terminal.show({
        text: () => `Saved the kit as ${out}. ${care} away from the stack's state.`,
        json: { file: out, isEncrypted },
    });
    return EXIT.ok;
}

/** For a user who leaves the package, with the cluster still running. */
async function writePem(session: Session, folder: string): Promise<number> {
    const { terminal } = session;
    const { pki, passwords } = session.kit.spec.identity;
    const pems = (pki?.authorities ?? []).flatMap(({ name, clientCa, peerCa, admin }) =>
        Object.entries({ "client-ca": clientCa, "peer-ca": peerCa, root: admin }).flatMap(([role, { cert, key }]) => {
            const path = join(folder, `${encodeURIComponent(name)}-${role}`);
            return [[`${path}.crt`, cert] as const, ...(key ? [[`${path}.key`, key] as const] : [])];
        }),
    );
    const files = [...pems, ...(passwords ? [[join(folder, `${PACKAGE_USER}.password`), passwords.own] as const] : [])];
    const paths = files.map(([path]) => path);
    await mkdir(folder, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
        throw misuse(`Cannot create ${folder}: ${messageOf(error)}.`);
    });
    await requireWritable(paths, terminal);
    for (const [path, text] of files) await replaceFile(path, text);
    await session.looking(async ({ nodes, stored, fleet }) => {
        const proxies = stored?.proxies ?? [];
        fleet.add(proxies);
        for (const { id } of [...nodes, ...proxies]) await (await fleet.link(id).driver()).detach?.();
    });
    const lines =
        paths.length > 0 ? ["Wrote:", ...paths.map((path) => `  ${path}`)] : ["The cluster has no TLS, and so no CA."];
    terminal.show({
        text: () => [...lines, "The members no longer depend on this package's download cache."].join("\n"),
        json: { files: paths },
    });
    return EXIT.ok;
}
