import { projection } from 'baton-events';
import { InventoryUpdated, ProductAdded } from '../messages.ts';

export default projection({
  name: 'products',
  description: 'The catalogue, with what is in stock',
  on: [ProductAdded, InventoryUpdated],
  initial: { sku: '', priceCents: 0, stock: 0 },
  evolve: (product, { type, data }) => (type === 'ProductAdded' ? data : { ...product, stock: data.stock }),
  indexes: [{ sort: 'stock', as: 'number' }],
  visible: () => true,
});
