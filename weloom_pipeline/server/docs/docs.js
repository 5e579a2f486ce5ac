// Shows the OpenAPI document, and sends a request when asked.
const api = await (await fetch("/openapi.json")).json();

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const resolved = (schema) => (schema.$ref ? api.components.schemas[schema.$ref.split("/").pop()] : schema);
const jsonSchema = (part) => part?.content?.["application/json"]?.schema;

function outline(given, indent = "") {
  const schema = resolved(given);
  if (schema.anyOf) return schema.anyOf.map((choice) => outline(choice, indent)).join(" | ");
  if (schema.enum) return schema.enum.map((choice) => JSON.stringify(choice)).join(" | ");
  if (schema.items) return `[${outline(schema.items, indent)}]`;
  if (!schema.properties || indent.length > 8) return schema.format ?? schema.type ?? "any";
  const lines = Object.entries(schema.properties).map(([name, field]) => {
    const optional = schema.required?.includes(name) ? "" : "?";
    const initial = field.default == null ? "" : ` = ${JSON.stringify(field.default)}`;
    const note = field.description ? `  // ${field.description}` : "";
    return `${indent}  ${name}${optional}: ${outline(field, `${indent}  `)}${initial}${note}`;
  });
  return `{\n${lines.join("\n")}\n${indent}}`;
}

function endpoint(path, method, operation) {
  const body = jsonSchema(operation.requestBody);
  const parameters = (operation.parameters ?? []).map((given) => `${given.name} (${given.in}): ${outline(given.schema)}`);
  const answer = jsonSchema(operation.responses[200]);
  const sections = { Parameters: parameters.join("\n"), Body: body && outline(body), Answer: answer && outline(answer) };
  const address = element("input", { value: path, ariaLabel: "Address" });
  const example = JSON.stringify(body && (resolved(body).examples?.[0] ?? {}), null, 2);
  const payload = element("textarea", { value: example ?? "", rows: 8, hidden: !body, ariaLabel: "Body" });
  const result = element("pre", { className: "result" });

  async function send() {
    const headers = { "content-type": "application/json", authorization: `Bearer ${document.querySelector("#token").value}` };
    try {
      const reply = await fetch(address.value, { method: method.toUpperCase(), headers, body: body && payload.value });
      const isJson = reply.headers.get("content-type") === "application/json";
      result.textContent = `${reply.status}\n${isJson ? JSON.stringify(await reply.json(), null, 2) : await reply.text()}`;
    } catch (error) {
      result.textContent = String(error);
    }
  }

  return element(
    "details",
    {},
    element("summary", {}, element("b", {}, method.toUpperCase()), path, element("span", {}, operation.summary)),
    element("p", {}, operation.description ?? ""),
    ...Object.entries(sections).flatMap(([title, text]) => (text ? [element("h3", {}, title), element("pre", {}, text)] : [])),
    element("h3", {}, "Try it"),
    address,
    payload,
    element("button", { onclick: send }, "Send"),
    result,
  );
}

const groups = new Map();
for (const [path, operations] of Object.entries(api.paths)) {
  for (const [method, operation] of Object.entries(operations)) {
    const tag = operation.tags?.[0] ?? path.split("/")[1];
    groups.set(tag, [...(groups.get(tag) ?? []), endpoint(path, method, operation)]);
  }
}
for (const [tag, endpoints] of groups) document.querySelector("main").append(element("h2", {}, tag), ...endpoints);
