// lambdas/parcels/label.ts
import { BadEvent, domain, exponential, processor } from 'baton-events';
import * as z from 'zod/mini';

const parcels = domain('parcels');
const inParcelLog = { stream: 'parcel', key: 'id' } as const;
const data = z.object({ id: z.string(), zip: z.string() });

export const ParcelPacked = parcels.event('ParcelPacked', { ...inParcelLog, data, open: true });
export const LabelPrinted = parcels.event('LabelPrinted', { ...inParcelLog, data });

export default processor({
  on: [ParcelPacked],
  emits: [LabelPrinted],
  retry: exponential({ attempts: 5 }),
  handle({ data }) {
    if (!/^\d{5}$/.test(data.zip)) throw new BadEvent(`"${data.zip}" is not a ZIP code`);
    return LabelPrinted(data);
  },
});
