import { SecurityGroup } from "@pulumi/aws/ec2/securityGroup";
import { SecurityGroupEgressRule } from "@pulumi/aws/vpc/securityGroupEgressRule";
import { SecurityGroupIngressRule, type SecurityGroupIngressRuleArgs } from "@pulumi/aws/vpc/securityGroupIngressRule";
import type * as pulumi from "@pulumi/pulumi";
import type { AccessArgs, Ec2Args } from "./args";

/** A security group. Its rules are resources of their own, so that a change to one leaves the others in force. */
export class Firewall {
    readonly group: SecurityGroup;
    readonly rules: pulumi.Resource[];

    constructor(
        private readonly name: string,
        vpcId: pulumi.Input<string>,
        private readonly tags: Ec2Args["tags"],
        private readonly opts: pulumi.CustomResourceOptions,
    ) {
        this.group = new SecurityGroup(name, { vpcId, tags }, opts);
        // The SSM agent and the system's updates need a way out.
        this.rules = [
            new SecurityGroupEgressRule(
                `${name}-out`,
                { securityGroupId: this.group.id, ipProtocol: "-1", cidrIpv4: "0.0.0.0/0", tags },
                opts,
            ),
        ];
    }

    /** Lets this group reach a port of `other`. The rule belongs to this group, and is deleted with it. */
    reach(other: Firewall, port: number): void {
        const rule = { ...other.ruleFor(port), referencedSecurityGroupId: this.group.id };
        this.rules.push(new SecurityGroupIngressRule(`${this.name}-upstream`, rule, this.opts));
    }

    /** Returns the rules that it has added. */
    open(label: string, port: number, { cidrBlocks = [], securityGroupIds = [] }: AccessArgs = {}): pulumi.Resource[] {
        const rule = this.ruleFor(port);
        const sources = [
            ...cidrBlocks.map((cidrIpv4, index) => ({
                key: `range-${typeof cidrIpv4 === "string" ? cidrIpv4 : index}`,
                source: { cidrIpv4 },
            })),
            ...securityGroupIds.map((id, index) => ({
                key: typeof id === "string" ? id : `group-${index}`,
                source: { referencedSecurityGroupId: id },
            })),
        ];
        // A rule is named by its value where that is plain. Named by index, a reordered list would briefly have two equal rules, which AWS refuses.
        const added = [...new Map(sources.map(({ key, source }) => [key, source]))].map(
            ([key, source]) =>
                new SecurityGroupIngressRule(`${this.name}-${label}-${key}`, { ...rule, ...source }, this.opts),
        );
        this.rules.push(...added);
        return added;
    }

    private ruleFor(port: number): SecurityGroupIngressRuleArgs {
        return { securityGroupId: this.group.id, ipProtocol: "tcp", fromPort: port, toPort: port, tags: this.tags };
    }
}
