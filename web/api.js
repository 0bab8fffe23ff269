// Requests to pointbench. Paths are relative, so they carry the secret in the page's address.

/** A request that got no answer has the status 0. */
export class Failure extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

const LOST =
  "The connection to pointbench is lost. If it was stopped, start it again and open the address that it prints.";

/** @type {(path: string, body?: unknown) => Promise<ArrayBuffer>} With a `body` it is a POST. */
export async function bytes(path, body) {
  const options = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
  let status = 0;
  let content = new ArrayBuffer(0);
  try {
    const response = await fetch(path, options);
    content = await response.arrayBuffer();
    status = response.status;
  } catch {
    throw new Failure(0, LOST);
  }
  // A new process on the same port has another secret.
  if (status === 403) throw new Failure(0, LOST);
  if (status !== 200) throw new Failure(status, sentence(new TextDecoder().decode(content)));
  return content;
}

/** @type {<T>(path: string, body?: unknown) => Promise<T>} */
export async function json(path, body) {
  return JSON.parse(new TextDecoder().decode(await bytes(path, body)));
}

/** @type {(message: string) => string} The server's messages are written for a terminal. */
export function sentence(message) {
  return `${message.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1))}.`;
}

/** @type {(error: unknown) => string} */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @type {() => Promise<void>} Waits before another attempt. */
export const pause = () => new Promise((resolve) => setTimeout(resolve, 1000));
