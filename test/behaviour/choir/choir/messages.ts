import { domain } from 'baton-events';
import * as z from 'zod/mini';

// An app whose run is about many singers, and whose own constants equal their data.

const choir = domain('choir');

const singer = z.object({ singer: z.string(), name: z.string(), town: z.string() });
const anonymous = ({ singer: id }: z.input<typeof singer>) => ({ singer: id, name: 'Zz', town: '' });

export const Enrolled = choir.event('Enrolled', {
  stream: 'singer',
  key: 'singer',
  open: true,
  data: singer,
  personal: { subject: 'singer', erase: anonymous },
});

const tour = z.object({ tour: z.string(), singers: z.array(singer) });

export const TourPlanned = choir.event('TourPlanned', {
  stream: 'tour',
  key: 'tour',
  open: true,
  data: tour,
  personal: {
    subject: ({ singers }) => singers.map((one) => one.singer),
    erase: (data: z.input<typeof tour>, subject: string) => ({
      ...data,
      singers: data.singers.map((one) => (one.singer === subject ? anonymous(one) : one)),
    }),
  },
});

export const BookBed = choir.command('BookBed', {
  data: singer,
  personal: { subject: 'singer', erase: anonymous },
});

const ofSinger = z.object({ singer: z.string() });

export const Greet = choir.command('Greet', {
  open: true,
  key: 'singer',
  data: ofSinger,
  result: z.string(),
});

export const LeaveAsked = choir.event('LeaveAsked', {
  stream: 'leave',
  key: 'singer',
  open: true,
  data: z.object({ singer: z.string(), standIn: z.string(), days: z.int() }),
});

export const Rate = choir.command('Rate', {
  data: ofSinger,
  result: z.object({ name: z.string(), fee: z.int() }),
  personal: { subject: 'singer', erase: (data) => data },
});
