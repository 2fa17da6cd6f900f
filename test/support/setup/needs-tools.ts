if (!process.env.PULUMI_ETCD_TOOLS) throw new Error("The tools are not set up. Use `npm test` or `tools/run vitest`.");
