// The file system that a trial's nodes share.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, rmSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { until } from "../../support/system/waiting";

const SIZE = "4g";
const SPARE_BYTES = 16 * 1024;

const run = (program: string, ...args: string[]) => void execFileSync(program, args);

/** What a fault needs of it: a size that can be reached, or a journal. */
export type DiskNeed = "size" | "journal";

export abstract class Disk {
    constructor(protected readonly folder: string) {
        mkdirSync(folder);
    }

    unmount() {
        run("umount", "--lazy", this.folder);
    }
}

/** A ramfs cannot reserve space, so a member starts without clearing 128 MB for its log. */
class BoundlessDisk extends Disk {
    constructor(folder: string) {
        super(folder);
        run("mount", "-t", "ramfs", "nodes", folder);
    }
}

export abstract class SizedDisk extends Disk {
    /** How many faults keep it full. */
    private fillings = 0;

    /** Returns how to make room again. */
    async fill() {
        this.fillings++;
        // A member that starts meanwhile takes 128 MB for its log.
        await until("the disk is full", () => this.tryToFill());
        return () => --this.fillings === 0 && this.makeRoom();
    }

    protected abstract tryToFill(): boolean;
    protected abstract makeRoom(): void;
}

export class MemoryDisk extends SizedDisk {
    constructor(folder: string) {
        super(folder);
        run("mount", "-t", "tmpfs", "-o", `size=${SIZE}`, "nodes", folder);
    }

    /** A tmpfs refuses a size below what it holds by then. */
    protected tryToFill() {
        const { blocks, bfree, bsize } = statfsSync(this.folder);
        const size = (blocks - bfree) * bsize + SPARE_BYTES;
        return spawnSync("mount", ["-o", `remount,size=${size}`, this.folder]).status === 0;
    }

    protected makeRoom() {
        run("mount", "-o", `remount,size=${SIZE}`, this.folder);
    }
}

/** ext4 in a file, which can lose what was not synced. */
export class JournaledDisk extends SizedDisk {
    private readonly image = `${this.folder}.ext4`;
    private readonly filler = join(this.folder, ".filler");

    constructor(folder: string) {
        super(folder);
        run("truncate", "--size", SIZE, this.image);
        run("mkfs.ext4", "-q", "-m0", "-E", "lazy_itable_init,lazy_journal_init,nodiscard", this.image);
        this.mount();
        rmSync(join(folder, "lost+found"), { recursive: true });
        run("sync", "--file-system", folder);
    }

    /** From the first moment nothing more reaches the disk. `endUsers` must end every process that has a file there. */
    async cutPower(endUsers: () => Promise<unknown>) {
        run("xfs_io", "-x", "-c", "shutdown", this.folder);
        await endUsers();
        run("umount", this.folder);
        this.mount();
    }

    protected tryToFill() {
        this.makeRoom();
        const { bavail, bsize } = statfsSync(this.folder);
        return spawnSync("fallocate", ["--length", String(bavail * bsize - SPARE_BYTES), this.filler]).status === 0;
    }

    protected makeRoom() {
        rmSync(this.filler, { force: true });
    }

    /** ext4 would otherwise sync a file that replaces another, and commit every 5 s. */
    private mount() {
        run("mount", "-o", "loop,noinit_itable,noauto_da_alloc,commit=600", this.image, this.folder);
    }
}

/** The cheapest that will do. */
export function mountDisk(folder: string, needs: DiskNeed[]): Disk {
    if (needs.includes("journal")) return new JournaledDisk(folder);
    return needs.includes("size") ? new MemoryDisk(folder) : new BoundlessDisk(folder);
}
