import type { Outgoing } from './messages.ts';

/**
 * A demonstration that an app's `tour.ts` may export as `tour`. It is played when the app first starts on a machine.
 */
export type Tour = (guide: TourGuide) => Promise<void>;

/** What a tour uses to drive the app and to print what happens. */
export interface TourGuide {
  /** Prints a line of text. */
  say(text: string): void;
  /** Sends an open command, and returns its reply. */
  send<Result = unknown>(command: Outgoing): Promise<Result>;
  /** Waits until the app has settled, and prints the chain of events of a log. */
  show(stream: string, key: string): Promise<void>;
}
