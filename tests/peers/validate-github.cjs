// Holds recorded exchanges against GitHub's OpenAPI description, and exits 1 if any departs from it.
//
// Reads a JSON list of {path, query, status, body} on standard input. NODE_PATH must lead to
// @octokit/openapi, ajv and ajv-formats.
const { readFileSync } = require("node:fs");

const exchanges = JSON.parse(readFileSync(0, "utf8"));
const Ajv = require("ajv");
const addFormats = require("ajv-formats");

// OpenAPI 3.0 allows `nullable` without `type`, and ajv does not.
function spellOutNullable(_key, value) {
  if (value?.nullable !== true) return value;
  const { nullable, ...schema } = value;
  return { anyOf: [schema, { type: "null" }] };
}

const file = require.resolve("@octokit/openapi/generated/api.github.com.json");
const spec = JSON.parse(readFileSync(file, "utf8"), spellOutNullable);
const ajv = addFormats(new Ajv({ strict: false, allErrors: true }));
ajv.addSchema({ components: { schemas: spec.components.schemas } }, "github");

const resolve = (item) =>
  item?.$ref ? item.$ref.split("/").slice(1).reduce((at, key) => at[key], spec) : item;

function operation(path) {
  const fits = (template) => new RegExp(`^${template.replace(/{[^}]+}/g, "[^/]+")}$`).test(path);
  return spec.paths[path in spec.paths ? path : Object.keys(spec.paths).find(fits)]?.get;
}

const validators = new Map();
function validator(schema) {
  const text = JSON.stringify(schema).replaceAll('"#/components/', '"github#/components/');
  if (!validators.has(text)) validators.set(text, ajv.compile(JSON.parse(text)));
  return validators.get(text);
}

function problems({ path, query, status, body }) {
  const get = operation(path);
  if (!get) return ["no such operation"];
  const known = (get.parameters ?? []).map((parameter) => resolve(parameter).name);
  const unknown = Object.keys(query).filter((name) => !known.includes(name));
  if (unknown.length > 0) return [`unknown parameters: ${unknown}`];

  // Any operation can say "not modified", which has no body.
  if (status === 304) return [];

  // Any operation can give errors that it does not list, and those have the common shape.
  const common = status >= 300 ? { $ref: "#/components/schemas/basic-error" } : undefined;
  const schema = resolve(get.responses[status])?.content?.["application/json"]?.schema ?? common;
  if (!schema) return ["no such answer"];
  const validate = validator(schema);
  return validate(body) ? [] : validate.errors.map((e) => `${e.instancePath} ${e.message}`);
}

const found = exchanges.flatMap((exchange) =>
  problems(exchange).map((problem) => `${exchange.status} ${exchange.path}: ${problem}`),
);
if (exchanges.length === 0) found.push("there is nothing to validate");
for (const problem of new Set(found)) console.error(problem);
process.exitCode = found.length > 0 ? 1 : 0;
