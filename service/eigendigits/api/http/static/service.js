// Talks to the service. Every address is relative, so that the page works under a path prefix.

const LARGEST_INLINE = 24_000; // bytes; a shell limits the length of a command

const WORDS = {
  400: "That file is damaged or locked.",
  413: "That is too large.",
  415: "That is not a picture that can be read.",
  422: "That was not accepted.",
  502: "The service cannot be reached.",
  503: "The service is busy. Try again in a moment.",
  504: "The service took too long.",
};

let key = "";

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function useKey(text) {
  key = text.trim();
}

export const listModels = (signal) => ask("models", { signal });

export const describe = (model, signal) => ask(`models/${model}`, { signal });

export function reconstruct(image, model, components, signal) {
  const path = address("reconstruct", { model, components, normalize: "never" });
  return ask(path, { method: "POST", body: JSON.stringify({ image }), signal });
}

// Sends strokes, one file, or an array of files as a batch; and with files any other parts, by name.
export async function send(route, options, files, signal, parts = {}) {
  const body = files.strokes ? JSON.stringify(files) : await multipart(files, parts);
  return ask(address(route, options), { method: "POST", body, signal });
}

// The same for a reply of JSON lines. Yields those that have arrived, as a list.
export async function* stream(route, options, files, signal, parts) {
  const reply = await accepted(address(route, options), { method: "POST", body: await multipart(files, parts), signal });
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", piece; !(piece = await reader.read().catch(() => ({ done: true }))).done; ) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop();
    const records = lines.map((line) => JSON.parse(line));
    const { error } = records.at(-1) ?? {};
    if (error) throw refusal(error.status, error.detail);
    if (records.length) yield records;
  }
}

async function multipart(files, parts) {
  const body = new FormData();
  const named = [files].flat().map((file) => [Array.isArray(files) ? "files" : "file", file]);
  for (const [name, file] of [...Object.entries(parts), ...named]) {
    // Left to fetch, a file that cannot be opened would look like a service that is down.
    await (file.size ? file.slice(0, 1) : file).arrayBuffer().catch(() => {
      throw new Refusal(400, `${file.name} cannot be opened. If it is a folder, drop the files in it. If it has changed, choose it again.`);
    });
    body.append(name, file);
  }
  return body;
}

// The same from a shell. It names a variable in the key's place, because people share such lines.
export async function curlLine(route, options, files, parts = {}) {
  const words = ["curl", quote(new URL(address(route, options), document.baseURI).href)];
  if (key) words.push('-H "Authorization: Bearer $EIGENDIGITS_API_KEY"');
  const named = Array.isArray(files) || files.size > LARGEST_INLINE ? [files].flat() : [];
  if (Array.isArray(files)) {
    const all = [...files.map((file) => ["files", file]), ...Object.entries(parts)];
    for (const [field, { name }] of all) words.push("-F", quote(`${field}=@"./${name.replace(/["\\]/g, "\\$&")}"`));
  } else if (named.length) {
    words.push("--data-binary", quote(`@./${files.name}`));
  } else if (files.strokes) {
    words.push("--data", quote(JSON.stringify(files)));
  } else {
    const image = btoa(bytesAsText(new Uint8Array(await files.arrayBuffer())));
    words.push("--data", quote(JSON.stringify({ image })));
  }
  return { text: words.join(" "), needsKey: Boolean(key), files: [...named, ...Object.values(parts)] };
}

function refusal(status, detail) {
  if (status === 401) {
    return new Refusal(401, key ? "That API key is not accepted." : "This service needs an API key.");
  }
  const lead = WORDS[status] ?? `The service could not answer (${status}).`;
  return new Refusal(status, detail ? `${lead} The service says: ${detail}.` : lead);
}

const address = (route, options) =>
  `${route}?${new URLSearchParams(Object.entries(options).filter(([, value]) => value))}`;

const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;

const bytesAsText = (bytes) => String.fromCharCode(...bytes);

async function ask(path, options) {
  const reply = await accepted(path, options);
  return reply.json().catch(() => Promise.reject(refusal(reply.status)));
}

async function accepted(path, options) {
  const bearer = `Bearer ${bytesAsText(new TextEncoder().encode(key))}`;
  const headers = key ? { Authorization: bearer } : {};
  const reply = await fetch(path, { ...options, headers }).catch(() => {
    throw new Refusal(0, "The request did not get through. Is the service running?");
  });
  if (reply.ok) return reply;
  // A proxy's errors are not JSON.
  throw refusal(reply.status, (await reply.json().catch(() => null))?.detail);
}
