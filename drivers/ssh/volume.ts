// A machine's own data disk.
import { quote } from "../../base/quote";
import { putUnitScript, type Unit } from "./installed/units";

export const MOUNT_POINT = "/var/lib/etcdvolume";
/** A mount unit and not an fstab line, so that etcd's unit can require it. */
const MOUNT_UNIT = "var-lib-etcdvolume.mount";
const APPEAR_SECONDS = 45;
/** The AWS provider returns as soon as it has asked for a new size. */
export const GROW_SECONDS = 300;

export function mountUnit(device: string): Unit {
    const text = `[Mount]\nWhat=${device}\nWhere=${MOUNT_POINT}\nType=ext4\nOptions=noatime\n\n[Install]\nWantedBy=multi-user.target\n`;
    return { name: MOUNT_UNIT, text, wantedBy: "multi-user.target" };
}

/** Formats the disk only if blkid finds nothing at all on it, mounts it, and grows its file system to fill it. */
export function mountScript(device: string, gibibytes = 0): string {
    return `device=${quote(device)}
if ! mountpoint -q ${MOUNT_POINT}; then
    waited=0
    until [ -b "$device" ]; do
        [ $((waited += 1)) -le ${APPEAR_SECONDS * 5} ] || { echo "the data volume has not appeared as $device. Use a Nitro instance type" >&2; exit 1; }
        sleep 0.2
    done
    # blkid also exits with 2 when it cannot read.
    dd if="$device" of=/dev/null bs=1M count=1 status=none
    found=0; blkid -p "$device" >/dev/null || found=$?
    if [ $found = 2 ]; then mkfs.ext4 -q "$device"
    elif [ "$(blkid -p -o value -s TYPE "$device")" != ext4 ]; then
        echo "$device holds something other than an ext4 file system, and was left as it is. Name the member in \\\`replace\\\`" >&2; exit 1
    fi
    ${putUnitScript(mountUnit(device))}
    systemctl -q start ${MOUNT_UNIT}
fi
waited=0
while size=$(blockdev --getsize64 "$device") && [ "$size" -lt ${gibibytes * 2 ** 30} ]; do
    [ $((waited += 1)) -le ${GROW_SECONDS} ] || { echo "the data volume has not grown to ${gibibytes} GiB in ${GROW_SECONDS} s. Wait until AWS has modified it" >&2; exit 1; }
    sleep 1
done
said=$(resize2fs "$device" 2>&1) || echo "warning=The file system on $device could not be grown ($(echo "$said" | grep resize2fs:)). Run resize2fs on it."`;
}
