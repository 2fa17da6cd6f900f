// Turns TypeScript's types into those of a Pulumi schema.
import { isDeepStrictEqual } from "node:util";
import ts from "typescript";
import { tokenOf, type ObjectSpec, type Properties, type Schema, type TypeSpec } from "../../plugin/schema";

type Side = "input" | "output";

const ANY: TypeSpec = { $ref: "pulumi.json#/Any" };
/** The types that a Pulumi Input may be besides its value. */
const WRAPPERS = ["Promise", "OutputInstance"];
/** They hold resources, which only a program in the plugin's own process could use. */
const LEFT_OUT = ["nodes"];

const capitalised = (name: string): string => name.charAt(0).toUpperCase() + name.slice(1);
const isFrom = (symbol: ts.Symbol | undefined, folder: string): boolean =>
    symbol?.declarations?.some((each) => each.getSourceFile().fileName.includes(folder)) ?? false;

export class Translator {
    /** The named types that it has met. */
    readonly types: Schema["types"] = {};

    constructor(
        private readonly checker: ts.TypeChecker,
        private readonly components: string[],
    ) {}

    describe(symbol: ts.Symbol): string | undefined {
        const text = ts.displayPartsToString(symbol.getDocumentationComment(this.checker));
        return text.replaceAll("\n", " ").replace(/`(local|hosts|kubernetes|ec2)\(\)`/g, "`platform.$1`") || undefined;
    }

    /** A union of objects becomes one object, which requires what all of them do. */
    objectOf(variants: ts.Type[], name: string, side: Side): ObjectSpec {
        const fields = variants.flatMap((variant) => variant.getProperties()).filter((field) => this.isShown(field));
        const [properties, required]: [Properties, string[]] = [{}, []];
        for (const key of new Set(fields.map((field) => field.name))) {
            const named = fields.filter((field) => field.name === key);
            const parts = named.flatMap((field) => this.partsOf(this.checker.getTypeOfSymbol(field), side));
            const description = named.map((field) => this.describe(field)).find(Boolean);
            // An SDK passes a default as if the user had, and only with a flag is that the same as leaving it out.
            const [, flag] = /Default: (true|false)\.$/.exec(description ?? "") ?? [];
            const isSecret = named.some((field) => field.getJsDocTags().some((tag) => tag.name === "secret"));
            properties[key] = {
                ...this.specOf(parts, name + capitalised(key), side),
                description,
                default: flag ? flag === "true" : undefined,
                secret: isSecret || undefined,
            };
            const isOptional = parts.some(({ flags }) => flags & ts.TypeFlags.Undefined);
            if (named.length === variants.length && !isOptional) required.push(key);
        }
        return { properties, required: required.length > 0 ? required : undefined };
    }

    private isShown(field: ts.Symbol): boolean {
        const isPrivate =
            field.valueDeclaration && ts.getCombinedModifierFlags(field.valueDeclaration) & ts.ModifierFlags.Private;
        const isMethod = field.flags & ts.SymbolFlags.Method;
        return !isPrivate && !isMethod && !LEFT_OUT.includes(field.name) && !isFrom(field, "/@pulumi/pulumi/");
    }

    /** The members of a union. Of an Output, those of its value. */
    private partsOf(type: ts.Type, side: Side): ts.Type[] {
        const parts = type.isUnion() ? type.types : [type];
        const [value] = type.aliasSymbol?.name === "Output" ? (type.aliasTypeArguments ?? []) : [];
        if (side === "input") return parts;
        const output = parts
            .flatMap((part) => (part.isIntersection() ? part.types : [part]))
            .find((part) => part.getSymbol()?.name === "OutputInstance");
        const inner = value ?? (output && this.checker.getTypeArguments(output as ts.TypeReference)[0]);
        return inner ? this.partsOf(inner, side) : parts;
    }

    private specOf(all: ts.Type[], name: string, side: Side): TypeSpec {
        const isWrapper = (part: ts.Type): boolean => WRAPPERS.includes(part.getSymbol()?.name ?? "");
        const parts = [...new Set(all)].filter((part) => !isWrapper(part) && !(part.flags & ts.TypeFlags.Undefined));
        const has = (flags: ts.TypeFlags): boolean => parts.some((part) => part.flags & flags);
        const words = parts.filter((part) => part.isStringLiteral()).map(({ value }) => ({ value }));
        const structures = parts.filter((part) => part.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection));
        const specs: TypeSpec[] = [
            ...(has(ts.TypeFlags.String) ? [{ type: "string" }] : []),
            ...(words.length > 0 ? [this.named(name, { type: "string", enum: words })] : []),
            ...(has(ts.TypeFlags.NumberLike) ? [{ type: "integer" }] : []),
            ...(has(ts.TypeFlags.BooleanLike) ? [{ type: "boolean" }] : []),
            ...this.structuresOf(structures, name, side),
        ];
        const [only] = specs;
        if (!only) throw new Error(`${name} has a type that a Pulumi schema cannot describe.`);
        const isPlain =
            side === "input" && !all.some(isWrapper) && !specs.some(({ $ref }) => $ref?.startsWith("#/resources"));
        return { ...(specs.length === 1 ? only : { oneOf: specs }), plain: isPlain || undefined };
    }

    private structuresOf(types: ts.Type[], name: string, side: Side): TypeSpec[] {
        const objects: ts.Type[] = [];
        const specs = types.flatMap((type): TypeSpec[] => {
            const [symbol, values, items] = [type.getSymbol(), type.getStringIndexType(), type.getNumberIndexType()];
            const inner = (each: ts.Type): TypeSpec => this.specOf(this.partsOf(each, side), name, side);
            // Kubernetes' own types are passed on as its API spells them.
            if (
                [symbol, type.aliasTypeArguments?.[0]?.getSymbol()].some((each) => isFrom(each, "/@pulumi/kubernetes/"))
            )
                return [ANY];
            if (symbol && symbol.flags & ts.SymbolFlags.Class && this.components.includes(symbol.name))
                return [{ $ref: `#/resources/${tokenOf(symbol.name)}` }];
            if (values) return [{ type: "object", additionalProperties: inner(values) }];
            if (items) return [{ type: "array", items: inner(items) }];
            objects.push(type);
            return [];
        });
        const [first] = objects;
        if (!first) return specs;
        const symbol =
            objects.length === 1 && first.getSymbol()?.flags === ts.SymbolFlags.Interface
                ? first.getSymbol()
                : undefined;
        const own = symbol?.name.replace(/Args$/, "") ?? name;
        const description = symbol && this.describe(symbol);
        return [...specs, this.named(own, { type: "object", description, ...this.objectOf(objects, own, side) })];
    }

    private named(name: string, spec: Schema["types"][string]): TypeSpec {
        const token = tokenOf(name);
        if (!isDeepStrictEqual((this.types[token] ??= spec), spec)) throw new Error(`Two types are called ${name}.`);
        return { $ref: `#/types/${token}` };
    }
}
