// The script that grows a mounted volume, with stand-ins for the programs that would touch a disk.
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { mountScript } from "../../../drivers/ssh/volume";
import { scratchFolder, type Cleanup } from "../../support/system/scratch";

/** The device grows from 1 GiB to 2 after that many pauses. */
function growTo2(context: Cleanup, pauses: number) {
    const folder = scratchFolder(context);
    const script = `set -e; paused=0
        mountpoint() { :; }
        sleep() { paused=$((paused + 1)); }
        blockdev() { echo $(((paused < ${pauses} ? 1 : 2) << 30)); }
        resize2fs() { blockdev >&3; }
        exec 3>&1
        ${mountScript(join(folder, "device"), 2)}`;
    writeFileSync(join(folder, "script"), script);
    return spawnSync("/bin/sh", [join(folder, "script")], { encoding: "utf8", env: { PATH: folder } });
}

test("the file system is grown once the device has its new size", (context) => {
    expect(growTo2(context, 3)).toMatchObject({ status: 0, stdout: `${2 * 2 ** 30}\n` });
});

test("a device that does not grow is an error, so that the next run tries again", (context) => {
    expect(growTo2(context, 1e6)).toMatchObject({
        status: 1,
        stdout: "",
        stderr: expect.stringContaining("has not grown to 2 GiB"),
    });
});
