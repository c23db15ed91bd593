// What the dashboard reads of the answers in `routes.rs`.

/** What `status` or `why` would print. */
type Table = { label: string | null; lines: string[] }[];

interface Failure {
  url: string;
  reason: string;
  referrer: string | null;
}

interface CrawlReport {
  state: string;
  fetched: number;
  queued: number;
  held: number;
  failed: number;
  error_pages: number;
  failures: Failure[];
  archive_bytes: number;
  rates: { pages_per_second: number; errors_per_second: number };
  refusals: { count: number; explanation: string; example: string }[];
  hosts: { in_trouble: number };
  plugins: { name: string; version: string; hash: string; roles: string[]; calls: number; cpu_seconds: number; traps: number }[];
}

interface Activity {
  points: [time: number, pages: number, queued: number, errors: number][];
  pages: [time: number, url: string, status: number, title: string][];
  swaps: [time: number, action: string, plugin: string][];
}

interface Status {
  headline: { state: string; sentence: string; command: string | null };
  bottleneck: string | null;
  failure_count: string | null;
  unrendered: [pages: string, remedy: string] | null;
  is_node: boolean;
  report: CrawlReport;
  activity: Activity | null;
}

interface FailureList {
  failures: Failure[];
  list_all: string;
}

interface HostRow {
  name: string;
  unicode_name: string | null;
  fetched: number;
  went_wrong: number;
  queued: number;
  wait: string;
  trouble: string | null;
}

interface HostList {
  hosts: HostRow[];
  may_have_more: boolean;
}

interface FinalState {
  status: Status;
  failures: FailureList;
  hosts: HostList;
  reopen: string | null;
}

interface PageMatches {
  pages: { url: string; status: number; title: string }[];
  count: number;
}

interface PagePreview {
  markdown: string;
  left_out: string;
  kept_share: number | null;
  notes: string[];
}

interface SitePreview {
  origin: string;
  pages: number;
  samples: number;
  template: [line: string, times: number][];
}
