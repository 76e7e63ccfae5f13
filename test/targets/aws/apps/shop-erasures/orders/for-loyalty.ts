import { share } from 'baton-events';

export default share({ events: [], with: ['loyalty'] });
