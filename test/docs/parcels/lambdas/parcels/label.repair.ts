// lambdas/parcels/label.repair.ts
import { repair } from 'baton-events';
import { ParcelPacked } from './label.ts';

export default repair({
  on: [ParcelPacked],
  rules: {
    removeSpaces: ({ data }) => ({ ...data, zip: data.zip.replaceAll(' ', '') }),
  },
});
