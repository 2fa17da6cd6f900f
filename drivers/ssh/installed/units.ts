// Whether systemd's files are as we wrote them. A drop-in of the user's own is neither read nor removed.
import type { Paths } from "../paths";
import { encoded, valuesOf, writeFile } from "../scripts";

export interface Unit {
    name: string;
    /** Undefined if it is not known. The unit then only has to exist. */
    text: string | undefined;
    /** The target that starts it at boot. */
    wantedBy?: string;
}

const FOLDER = "/etc/systemd/system";

const linkOf = (name: string, target: string): string => `${FOLDER}/${target}.wants/${name}`;

export function printUnitScript({ name, wantedBy }: Omit<Unit, "text">): string {
    const file = `${FOLDER}/${name}`;
    // A masked unit is a link to /dev/null, or an empty file.
    return `if [ -s ${file} ]; then echo "${name}=$(base64 -w0 ${file})"; elif [ -e ${file} ]; then echo ${name}=; fi
        ${wantedBy ? `[ -e ${linkOf(name, wantedBy)} ] || echo disabled=${name}` : ""}`;
}

/** `output` is that of a script with `printUnitScript` in it. */
export function faultOfUnit(
    output: string,
    { name, text }: Unit,
): "is missing" | "is masked" | "was edited" | "is disabled" | undefined {
    const [present] = valuesOf(output, name);
    if (present === undefined) return "is missing";
    if (present === "") return "is masked";
    if (text !== undefined && present !== Buffer.from(text).toString("base64")) return "was edited";
    return valuesOf(output, "disabled").includes(name) ? "is disabled" : undefined;
}

/** Writes and enables the unit, unless it is already so. Neither disturbs its process. */
export function putUnitScript({ name, text, wantedBy }: Unit): string {
    if (text === undefined) return "";
    const file = `${FOLDER}/${name}`;
    const isEnabled = wantedBy ? `[ -e ${linkOf(name, wantedBy)} ]` : "true";
    // `enable` reloads systemd too.
    return `if [ "$(base64 -w0 ${file} 2>/dev/null)" != ${encoded(text)} ] || ! ${isEnabled}; then
        ${writeFile(file, text)}
        systemctl -q ${wantedBy ? `enable ${name}` : "daemon-reload"}
    fi`;
}

/** A unit that has yet to be written needs no reload, since `putUnitScript` will do one. */
export const reloadScript = ({ unitFile }: Paths): string => `[ ! -e ${unitFile} ] || systemctl daemon-reload`;

/** systemctl exits with 5 for a unit that it cannot load and that does not run. */
export const stopUnitScript = (name: string): string =>
    `said=$(systemctl stop ${name} 2>&1) || [ $? = 5 ] || { echo "$said" >&2; exit 1; }`;
