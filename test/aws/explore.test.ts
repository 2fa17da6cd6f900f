import { appendFileSync, writeFileSync } from "node:fs";
import { test } from "vitest";
import { inventory } from "./bed/account";
import { startBed } from "./bed/bed";
import { list, nodesOf, openTunnel } from "./drivers";
import { declareForms, STAGES } from "./forms";
import { TerraformStack } from "./stack";
import { disagreements } from "./stand-in";
import { probe } from "./terraform/probes";
import { isAws } from "./terraform/translate";
const say = (...a) => appendFileSync("/tmp/s/aws-scratch/log", new Date().toISOString().slice(11,19) + " " + a.map(x => typeof x === "string" ? x : JSON.stringify(x, null, 1)).join(" ") + "\n");
const tryTo = (n, f) => f().then((r) => say(n, r ?? ""), (e) => say(n, "FAILED", String(e.stack).slice(0, 5000)));
test("x", async (context) => {
    say("start");
    const bed = await startBed(context);
    const before = await inventory(bed.moto, bed.account);
    say(bed.account);
    const stack = new TerraformStack(bed);
    for (const stage of STAGES) {
        await tryTo(stage, async () => { const r = await stack.up(() => declareForms(bed.account, stage)); writeFileSync(`/tmp/s/aws-scratch/${stage}.json`, JSON.stringify(r)); return [Object.entries(r.plan).map(e => e.join(" ")).sort(), disagreements(r.comparisons)]; });
        say("faults", bed.relay.faults.splice(0, 5));
        if (stage === "new") say(bed.lookups.all.map((l) => l.token + JSON.stringify(l.args) + " " + (l.error ?? !!l.result)));
        if (!stack.resources.length) return;
        await tryTo("plan", async () => (await stack.workspace.run("plan")).output.replace(/.*Refreshing state.*\n/g, ""));
        if (stage !== "new") continue;
        await tryTo("probe", async () => { const c = await probe(bed.workspace("p"), stack.resources.filter(isAws), stack.workspace.state); writeFileSync("/tmp/s/aws-scratch/probes.json", JSON.stringify(c)); return [c.length, disagreements(c)]; });
        for (const n of nodesOf(stack.resources)) {
            if (n.node.options.endpoint) await tryTo("list " + n.node.name, async () => [await list(n, true), await list(n, false)]);
            if (n.login.proxyCommand && /named|public/.test(n.node.name)) await tryTo("tunnel " + n.node.name, () => openTunnel(n.login));
        }
        say([...bed.calls].join(" "), bed.relay.faults);
    }
    await tryTo("destroy", async () => void (await stack.workspace.ok("destroy", "-auto-approve", "-refresh=false")));
    say((await inventory(bed.moto, bed.account)).filter((x) => !before.includes(x)), [...bed.calls].join(" "), bed.relay.faults);
    writeFileSync("/tmp/s/aws-scratch/requests.json", JSON.stringify([...bed.requests.values()]));
}, 1200_000);
