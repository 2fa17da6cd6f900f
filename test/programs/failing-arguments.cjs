// Gives each argument in turn a value that fails, under the debugger that Pulumi attaches. Prints the failures that it hears of.
const { setImmediate } = require("node:timers/promises");
const pulumi = require("@pulumi/pulumi");
const { isInitializedAsync } = require("@pulumi/pulumi/runtime/closure/v8Hooks");
const { Cluster, hosts, local } = require("pulumi-etcd-cluster");
const { ec2 } = require("pulumi-etcd-cluster/aws");
const { kubernetes } = require("pulumi-etcd-cluster/kubernetes");
const { mockResource } = require("pulumi-etcd-cluster/testing");

const host = { name: "a", address: "127.0.0.1" };
const PLACES = {
    cluster: (args) => args,
    local: (args) => ({ platform: local(args) }),
    hosts: (args) => ({ platform: hosts({ hosts: [host], ...args }) }),
    host: (args) => ({ platform: hosts({ hosts: [{ ...host, ...args }] }) }),
    ec2: (args) => ({ platform: ec2({ subnetIds: ["subnet-a"], ...args }) }),
    kubernetes: (args) => ({ platform: kubernetes(args) }),
};
const FOUND = { id: "subnet-a", arn: "a:b:c:d", availabilityZone: "a", vpcId: "v", supportedArchitectures: [] };

async function main([place, ...names]) {
    await isInitializedAsync();
    await pulumi.runtime.setMocks({ newResource: mockResource, call: () => FOUND });
    let hear;
    process.on("unhandledRejection", (error) => hear(error));
    for (const name of names) {
        for (const form of ["promise", "apply"]) {
            const words = `${name}-${form}`;
            const fail = async () => {
                await setImmediate();
                throw new Error(words);
            };
            const heard = new Promise((resolve) => (hear = ({ message }) => message.includes(words) && resolve()));
            const value = form === "promise" ? fail() : pulumi.output(1).apply(fail);
            new Cluster(words, { size: 1, ...PLACES[place]({ [name]: value }) });
            await heard;
        }
        console.log(name);
    }
    // The SDK would complain of the promises that the failures left waiting.
    process.removeAllListeners("exit").exit(0);
}

void main(process.argv.slice(2));
