// Writes a form file. JSON's strings, numbers and lists are TOML's too.

const quoted = (text) => JSON.stringify(text).replaceAll("\x7f", "\\u007f");

const key = (name) => (/^[\w-]+$/.test(name) ? name : quoted(name));

const value = (given) => {
  if (Array.isArray(given)) return `[${given.map(value).join(", ")}]`;
  return typeof given === "string" ? quoted(given) : String(given);
};

// Each field is its name and its keys, of which the empty ones are left out.
export function formFile(picture, fields) {
  const tables = fields.map(([name, keys]) => {
    const lines = Object.entries(keys).filter(([, given]) => given === 0 || (given && given.length !== 0));
    return [`[fields.${key(name)}]`, ...lines.map(([own, given]) => `${own} = ${value(given)}`)].join("\n");
  });
  const text = [`picture = ${quoted(picture.name)}`, ...tables].join("\n\n");
  return new File([`${text}\n`], `${picture.name.replace(/\.[^.]*$/, "")}.toml`, { type: "application/toml" });
}
