/** What AWS bills, as counts. */
export interface Usage {
  readonly writeUnits: number;
  readonly readUnits: number;
  readonly invocations: number;
  readonly gbSeconds: number;
  readonly busEvents: number;
  readonly queueRequests: number;
  readonly blobWrites: number;
  readonly blobReads: number;
  readonly transitions: number;
  readonly apiRequests: number;
}

/** List prices in dollars for a million of each: us-east-1, first tier, on demand, arm64, no free tier. */
export const PRICES: Usage = {
  writeUnits: 0.625,
  readUnits: 0.125,
  invocations: 0.2,
  gbSeconds: 13.3334,
  busEvents: 1,
  queueRequests: 0.5,
  blobWrites: 5,
  blobReads: 0.4,
  transitions: 25,
  apiRequests: 1,
};

const METERS = Object.keys(PRICES) as (keyof Usage)[];

export function total(...parts: readonly Partial<Usage>[]): Usage {
  const sums = METERS.map((meter) => [meter, parts.reduce((sum, part) => sum + (part[meter] ?? 0), 0)]);
  return Object.fromEntries(sums);
}

export function scaled(usage: Partial<Usage>, factor: number): Usage {
  return Object.fromEntries(METERS.map((meter) => [meter, (usage[meter] ?? 0) * factor])) as unknown as Usage;
}

export function dollars(usage: Partial<Usage>): number {
  return METERS.reduce((sum, meter) => sum + (usage[meter] ?? 0) * PRICES[meter], 0) / 1e6;
}
