// What the dashboard reads of the crawl's answers.

interface Host {
  host: string;
  fetched: number;
  queued: number;
  delay_seconds: number;
  waits_for: string;
  explanation: string;
  last_error: string | null;
}

interface CrawlReport {
  state: string;
  fetched: number;
  queued: number;
  held: number;
  failed: number;
  archive_bytes: number;
  rates: { pages_per_second: number; errors_per_second: number };
  bottleneck: { kind: string; explanation: string } | null;
  errors: Record<string, number>;
  refusals: { count: number; explanation: string; example: string }[];
  hosts: { active: number };
  plugins: { name: string; version: string; hash: string; roles: string[]; calls: number; cpu_seconds: number; traps: number }[];
}

interface Activity {
  points: [time: number, pages: number, queued: number, errors: number][];
  pages: [time: number, url: string, status: number, title: string][];
  swaps: [time: number, action: string, plugin: string][];
}

interface Story {
  key: string;
  state: string;
  summary: string;
  referrer: string | null;
  path: string[];
  depth: number | null;
  priority: number | null;
  attempts: { at: string; outcome: string }[];
  stopped_by: { remedy: string } | null;
  host: Host;
}
