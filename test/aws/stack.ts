// The program's stack, with Terraform in the place of Pulumi's engine for the AWS resources.
import type { Bed } from "./bed/bed";
import { kindOf } from "./program";
import type { Comparison } from "./stand-in";
import type { Workspace } from "./terraform/cli";
import { addressOf, isAws, translate, type Declared } from "./terraform/translate";

export class TerraformStack {
    /** What the last `up` declared, with the values that AWS gave. */
    resources: Declared[] = [];
    readonly workspace: Workspace;

    constructor(private readonly bed: Bed) {
        this.workspace = bed.workspace("stack");
    }

    /** Returns the plan for the AWS resources, and a comparison for each that was there before. */
    async up(program: () => void) {
        const { references } = this.bed.program;
        const declared = await this.bed.program.declare(program);
        // `pulumi up` does not refresh either.
        const whole = await this.workspace
            .configure(translate(declared, references))
            .ok("apply", "-auto-approve", "-refresh=false");
        const before = this.resources;
        this.resources = references.asValues(declared, this.workspace.values());

        const comparisons = this.resources.filter(isAws).flatMap((now): Comparison[] => {
            const olds = before.find(({ urn }) => urn === now.urn)?.inputs;
            const { inputs: news, ignoreChanges, replaceOnChanges } = now;
            const label = addressOf(now);
            const change = { kind: kindOf(now), olds, oldInputs: olds, news, ignoreChanges };
            return olds ? [{ ...change, label, replaceOnChanges, planned: whole[label] ?? "same" }] : [];
        });
        const plan = Object.fromEntries(Object.entries(whole).filter(([address]) => address.startsWith("aws_")));
        return { plan, comparisons };
    }
}
