import { startDepot } from '../features/live/support.ts';
import { liveBehaviour } from './live.ts';

liveBehaviour(startDepot);
