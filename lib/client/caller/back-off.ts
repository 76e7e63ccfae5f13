const FIRST_SECONDS = 0.5;
const MAX_SECONDS = 30;

/** The pause after this many failures in a row. It is partly random, so that pages do not all come back at once. */
export function backOffSeconds(failures: number): number {
  return Math.min(FIRST_SECONDS * 2 ** (failures - 1), MAX_SECONDS) * (0.5 + Math.random() / 2);
}
