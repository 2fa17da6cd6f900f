// A lint rule. State at module level is shared by every cluster and every run in a process, and by none in another process.
const MUTATORS = /^(add|clear|delete|set|push|pop|shift|unshift|splice|sort|reverse|fill)$/;

function isChanged(identifier) {
    let use = identifier;
    while (use.parent.type === "MemberExpression" && use.parent.object === use) use = use.parent;
    const { parent } = use;
    if (parent.type === "CallExpression" && parent.callee === use) return MUTATORS.test(use.property?.name ?? "");
    if (parent.type === "CallExpression")
        return parent.arguments[0] === use && parent.callee.property?.name === "assign";
    return (
        (parent.type === "AssignmentExpression" && parent.left === use) ||
        parent.type === "UpdateExpression" ||
        parent.operator === "delete"
    );
}

/** An instance, or an empty list or object, has no use but to be changed, unless its type forbids that. */
function isMadeToChange({ id, init }) {
    if (/^Readonly/.test(id.typeAnnotation?.typeAnnotation.typeName?.name ?? "")) return false;
    if (init?.type === "NewExpression") return init.callee.name !== "RegExp";
    return (init?.elements ?? init?.properties)?.length === 0;
}

export default {
    create(context) {
        const report = (node) =>
            context.report({ node, message: "No mutable state at module level. Keep it on Run or on Connections." });
        return {
            "PropertyDefinition[static=true]": report,
            Program(program) {
                const { variables } = context.sourceCode.scopeManager.acquire(program, true);
                for (const { defs, references } of variables.filter(({ defs }) => defs[0]?.type === "Variable")) {
                    const [{ node, parent }] = defs;
                    const isMutable = parent.kind !== "const" || isMadeToChange(node);
                    if (isMutable || references.some(({ identifier }) => isChanged(identifier))) report(node);
                }
            },
        };
    },
};
