import { service } from 'baton-events';

export const payrollDb = service('db', { create: () => 'payroll' });
