// Owners and modes that would stop etcd's next start, or show its keys to every user.
import { quote } from "../../../base/quote";
import { TLS_FILE_NAMES } from "../../tls-files";
import type { Paths } from "../paths";
import { valuesOf } from "../scripts";
import { listOf } from "./homes";

export interface AccessRule {
    /** `find` runs in this folder. */
    folder: string;
    /** The arguments with which it finds the files that are wrong. */
    wrong: string;
    owner: string;
    mode: string;
}

/** The folder, and these files in it, which root owns and the node's user reads. */
export function readOnlyRules({ name }: Paths, folder: string, files: readonly string[]): AccessRule[] {
    const lacks = (bits: number): string =>
        `! \\( -user ${name} -perm -${bits}00 -o -group ${name} -perm -0${bits}0 \\)`;
    const owner = `root:${name}`;
    return [
        { folder, wrong: `. -maxdepth 0 ${lacks(5)}`, owner, mode: "750" },
        {
            folder,
            wrong: `${files.map((file) => quote(`./${file}`)).join(" ")} -type f \\( ${lacks(4)} -o -perm /006 \\)`,
            owner,
            mode: "640",
        },
    ];
}

export function nodeRules(paths: Paths): AccessRule[] {
    const { name, settings, programs } = paths;
    // Never through a link: etcd's user could point one anywhere, and root changes what is found.
    const data = `. \\( -name . -o -path ./data -o -path './data/member*' -o -path ./wal -o -path './wal/*' \\) ! -type l`;
    return [
        ...readOnlyRules(paths, settings, ["etcd.json", ...TLS_FILE_NAMES]),
        {
            folder: programs,
            wrong: ". \\( -name . -o -type f -name 'etcd-*[0-9]' ! -name '*.sha256' \\) ! -perm -005",
            owner: "root:root",
            mode: "755",
        },
        ...listOf(paths).map((folder) => ({
            folder,
            wrong: `${data} \\( ! -user ${name} -o ! -perm -600 -o -type d ! -perm -100 \\)`,
            owner: `${name}:${name}`,
            mode: "u+rwX",
        })),
    ];
}

// `find` fails for a file that is missing, or that etcd has just deleted. Neither is a matter of access.
const find = ({ folder, wrong }: AccessRule, action: string): string =>
    `(cd ${quote(folder)} && find ${wrong} ${action}) 2>/dev/null || true`;

/** Hides a name with a line break, whose second line would be read as another fact. */
const print = (label: string): string =>
    `\\( -path '*[[:cntrl:]]*' -printf '${label}=./?\\n' -o -printf '${label}=%p\\n' \\)`;

export const printAccessScript = (rules: AccessRule[]): string =>
    rules.map((rule, index) => find(rule, print(`access${index}`))).join("\n");

export const putAccessScript = (rules: AccessRule[]): string =>
    rules.map((rule) => find(rule, `-exec chown -h ${rule.owner} {} \\; -exec chmod ${rule.mode} {} \\;`)).join("\n");

/** `output` is that of a script with `printAccessScript` of the same rules in it. */
export function faultsOfAccess(output: string, rules: AccessRule[]): string[] {
    const [first, ...more] = rules.flatMap(({ folder }, index) =>
        valuesOf(output, `access${index}`).map((file) => folder + file.slice(1)),
    );
    if (first === undefined) return [];
    return [`the owner or mode of ${first}${more.length > 0 ? ` and ${more.length} more` : ""} is wrong`];
}
