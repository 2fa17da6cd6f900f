import { stat } from "node:fs/promises";

/** Packs a data folder into a file beside it. gzip's own checksum then guards it on its way to a node. */
export async function packDataFolder(folder: string): Promise<{ path: string; size: number }> {
    const { create } = await import("tar");
    const path = `${folder}.tgz`;
    await create({ file: path, cwd: folder, gzip: { level: 1 }, portable: true }, ["member"]);
    return { path, size: (await stat(path)).size };
}
