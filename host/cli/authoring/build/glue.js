// Stands between the host and a JavaScript plugin, so that it behaves alike under either compiler.

// @ts-expect-error The build resolves this name to the host's interface.
import { log } from "crawlhost:host";

/** A module's top level runs while it is compiled, when there is no host to log to. */
let hasHost = false;

/** These have no way to return an error, so one that they throw ends in a trap. */
const INFALLIBLE = ["describe", "sniff"];

/** @param {unknown} value */
function show(value) {
  if (typeof value !== "object" || value instanceof Error) return String(value);
  try {
    return JSON.stringify(value);
  } catch {
    return String(value);
  }
}

/** @param {string} level */
function logger(level) {
  return (/** @type {unknown[]} */ ...values) => {
    if (hasHost) log(level, values.map(show).join(" "));
  };
}

// QuickJS has no console.
Object.assign(globalThis, {
  console: {
    ...globalThis.console,
    debug: logger("debug"),
    log: logger("info"),
    info: logger("info"),
    warn: logger("warning"),
    error: logger("error"),
  },
});

// Nor has it this, which the body of a request needs.
if (!("TextEncoder" in globalThis)) {
  class TextEncoder {
    encode(text = "") {
      const bytes = encodeURIComponent(text).match(/%..|./g) ?? [];
      return Uint8Array.from(bytes, (byte) => (byte.length > 1 ? parseInt(byte.slice(1), 16) : byte.charCodeAt(0)));
    }
  }
  Object.assign(globalThis, { TextEncoder });
}

// Libraries such as core-js draw a random number as they load, for which SpiderMonkey needs a host.
const hostRandom = Math.random;
let seed = 1;
Math.random = () => {
  if (hasHost) return hostRandom();
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
};

/**
 * Wraps each function of an exported interface. What it throws becomes the string that the WIT has
 * for an error.
 *
 * @param {Record<string, Function>} implementation
 * @param {string[]} names The functions that the WIT gives the interface.
 * @param {boolean} ownsArguments Whether resources must be released here: see borrows.rs.
 */
export function wrap(implementation, names, ownsArguments) {
  /**
   * @param {string} name
   * @param {any[]} args
   */
  function call(name, args) {
    hasHost = true;
    try {
      if (!implementation[name]) throw new Error(`the plugin has no function ${name}; add one`);
      const result = implementation[name](...args);
      if (result instanceof Promise) throw new Error(`${name} returned a promise; it cannot be async`);
      return result;
    } catch (error) {
      if (!(error instanceof Error)) throw show(error);
      const level = INFALLIBLE.includes(name) ? "error" : "debug";
      for (const line of `${error}\n${error.stack ?? ""}`.trim().split("\n")) log(level, line);
      throw error.name === "Error" ? error.message : String(error);
    } finally {
      if (ownsArguments) for (const argument of args) argument?.drop?.();
    }
  }
  return Object.fromEntries(names.map((name) => [name, (/** @type {any[]} */ ...args) => call(name, args)]));
}
