// Asks the crawl's process. `routes.rs` has the answers, and `types.d.ts` their shapes.

/** The process gives up on the crawl after ten seconds, and says why. */
const TIMEOUT = 12_000;
const PROGRESS_INTERVAL = 400;

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * @param {string} route
 * @param {Record<string, string>} parameters
 */
export async function ask(route, parameters = {}, timeout = TIMEOUT) {
  const url = `dashboard/${route}?${new URLSearchParams(parameters)}`;
  const response = await fetch(url, { signal: AbortSignal.timeout(timeout) }).catch(() => {
    throw new Error("The crawl does not answer.");
  });
  if (response.ok) return response.json();
  const reason = (await response.text()).trim();
  throw new Error(reason.charAt(0).toUpperCase() + reason.slice(1));
}

/**
 * Asks about the crawl's pages, and goes on asking while the archive is being read.
 * @param {string} route
 * @param {string} q
 * @param {(line: string) => void} showProgress
 * @param {AbortSignal} signal Says that a later question has taken this one's place.
 */
export async function askOfPages(route, q, showProgress, signal) {
  for (;;) {
    const { answer, progress } = await ask(route, { q });
    signal.throwIfAborted();
    if (!progress) return answer;
    showProgress(progress);
    await sleep(PROGRESS_INTERVAL);
  }
}

/** Returns a function that starts a question, and aborts the one that it started before. */
export function latestOnly() {
  let controller = new AbortController();
  return () => {
    controller.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
