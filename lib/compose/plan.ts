import { type PlanOptions, planWith } from '../core/planning/index.ts';
import type { Plan } from '../core/runtime/index.ts';
import type { App } from '../model/app.ts';
import { partsIn, planners } from './features.ts';

/** Turns an app into its wiring, or throws every mistake in it, each with its file. */
export function planApp(app: App, options?: PlanOptions): Plan {
  return planWith(partsIn(planners), app, options);
}
