// Numbers and times, as people read them.

/** @param {number} value */
export const number = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });

/**
 * @param {number} value
 * @param {string} noun
 */
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${number(bytes / 1000 ** power, 1)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** @param {number} time Milliseconds since 1970. */
export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");
