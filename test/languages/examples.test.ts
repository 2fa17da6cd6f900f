// Each language's example, as it is written, with an SDK from Pulumi's own generator.
import { execFile } from "node:child_process";
import { cpSync, existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { alertRules } from "../../components/monitoring/alert-rules";
import { expectNoSecrets } from "../support/checks/secrets";
import { withClient } from "../support/clients/client";
import { codeUnder } from "../support/docs";
import { ROOT, Stack, UP, type Outputs } from "../support/stack";

type Exported = Outputs & Record<"files" | "environment", Record<string, string>> & { alerts: string };

const TOOLS = process.env.PULUMI_ETCD_TOOLS!;

async function run({ folder, env }: Stack, command: string, ...args: string[]) {
    await promisify(execFile)(command, args, { cwd: folder, env }).catch(({ stdout, stderr }) =>
        expect.fail(stdout + stderr),
    );
}

async function generateSdk(stack: Stack, language: string) {
    await run(stack, join(ROOT, "tools/install"), language);
    stack.write("schema.json", (await stack.start("package", "get-schema", "etcd-cluster").ended).stdout);
    await run(stack, join(TOOLS, "gen-sdk/gen-sdk"), language, "schema.json", "sdk");
}

const PREPARE: Record<string, (stack: Stack) => Promise<unknown>> = {
    yaml: async () => {},
    async python(stack) {
        await generateSdk(stack, "python");
        symlinkSync(join(TOOLS, "python"), join(stack.folder, "venv"));
        const python = (...args: string[]) => run(stack, "venv/bin/python", "-m", ...args);
        await python("pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "--target=site", "./sdk");
        stack.env.PYTHONPATH = join(stack.folder, "site");
        await python("mypy", "--strict", "__main__.py");
    },
    async go(stack) {
        await generateSdk(stack, "go");
        // The modules that the CLI was built from are at hand, so the program needs no network.
        const modules = (file: string) => readFileSync(join(ROOT, "tools/go/pulumi", file), "utf8");
        stack.write("go.mod", modules("go.mod").replace(/^module .*/, "module example.com/pulumi-etcd-cluster"));
        stack.write("go.sum", modules("go.sum"));
        cpSync(join(stack.folder, "sdk/etcdcluster"), join(stack.folder, "sdk/go/etcdcluster"), { recursive: true });
        Object.assign(stack.env, {
            GOPROXY: "off",
            GOFLAGS: "-trimpath -buildvcs=false",
            CGO_ENABLED: "0",
            GOMAXPROCS: undefined,
        });
        await run(stack, "go", "vet", ".");
    },
};

/** Where the first program in the manual goes, and a `bad` argument to put `before` one of its own. */
const FIRST_PROGRAMS: Record<string, Record<"file" | "before" | "bad" | "error", string>> = {
    yaml: { file: "Pulumi.yaml", before: "directory:", bad: "encryptTo: me\n        ", error: "`backup.encryptTo`" },
    python: { file: "__main__.py", before: '"directory"', bad: '"encrypt_to": "me", ', error: "`backup.encrypt_to`" },
    go: { file: "main.go", before: "Directory:", bad: 'EncryptTo: pulumi.String("me"), ', error: "`Backup.EncryptTo`" },
};

test.concurrent.for(Object.keys(PREPARE))(
    "the %s example creates a cluster with a user, grows it, heals it and destroys it",
    async (language, context) => {
        const stack = await (await Stack.create(context)).switchToYaml();
        stack.env.XDG_STATE_HOME = stack.nodesFolder;
        await stack.useExample(language);
        await PREPARE[language](stack);
        const { file, before, bad, error } = FIRST_PROGRAMS[language];
        const shown = String(codeUnder("docs/getting-started.md", "In another language", language)).replace(
            "my-etcd",
            stack.project,
        );
        stack.write(file, shown);
        expect(await stack.ok("preview")).toContain("7. promote main-2 (new) to a voter");
        stack.write(file, shown.replace(before, `${bad}${before}`));
        expect(await stack.fails("preview")).toContain(error);
        cpSync(join(ROOT, "examples", language, file), join(stack.folder, file));

        const up = async (size: number) => {
            await stack.ok("config", "set", "size", String(size));
            await stack.ok(...(size === 1 ? ["up", "--yes"] : UP));
            const outputs = (await stack.outputs()) as Exported;
            expect([outputs.members.length, stack.pids().length]).toEqual([size, size]);
            return outputs;
        };

        const first = await up(1);
        const { "ca.crt": caCert, "client.crt": clientCert, "client.key": clientKey } = first.files;
        const asApp = <Result>(url: string, use: Parameters<typeof withClient<Result>>[2]) =>
            withClient(url, { caCert, clientCert, clientKey }, use);
        await asApp(first.clientUrls[0], (etcd) => etcd.put("/app/a").value("kept").exec());
        await expect(asApp(first.clientUrls[0], (etcd) => etcd.put("/other").value("v").exec())).rejects.toThrow(
            "permission denied",
        );
        expect(first.environment).toMatchObject({
            ETCDCTL_ENDPOINTS: first.clientUrls[0],
            ETCDCTL_KEY: "/etc/app/client.key",
        });
        expect(JSON.parse(first.alerts)).toEqual(alertRules());

        const wiped = (await up(3)).members[1];
        await stack.kill(wiped);
        rmSync(join(stack.folderOf(wiped), "data"), { recursive: true });
        const healed = await up(3);
        expect(healed.members.map(({ id }) => id)).not.toContain(wiped.id);
        for (const url of healed.clientUrls)
            expect(await asApp(url, (etcd) => etcd.get("/app/a").string())).toBe("kept");
        await stack.ok("preview", "--expect-no-changes");

        expectNoSecrets(stack);
        expect(existsSync(join(stack.folder, "node_modules"))).toBe(false);
        await stack.destroy();
    },
);
