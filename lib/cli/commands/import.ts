import * as z from 'zod/mini';
import { assertJson } from '../../core/contracts/storable.ts';
import { parse } from '../../core/contracts/values.ts';
import { BatonError } from '../../model/errors.ts';
import type { Imported } from '../../ops/transfer/import.ts';
import { lineSchema } from '../../ops/transfer/lines.ts';
import { connect, type Target, withTarget } from '../connection.ts';
import { sourceOf } from '../input.ts';
import { examples } from '../options.ts';
import type { Define } from '../program.ts';
import { counted } from '../text.ts';
import { upload } from '../upload.ts';

z.config(z.locales.en());

export const define: Define = (command, terminal) => {
  command
    .description(
      'Store an export as history. Views are filled, and no processor runs. Run it again to resume.',
    )
    .argument('<file>', 'what `baton export` wrote, or - for standard input');
  withTarget(command)
    .addHelpText(
      'after',
      examples('baton import events.jsonl', 'gunzip -c prod.jsonl.gz | baton import - --stage test'),
    )
    .action(async (file: string, target: Target) => {
      const api = await connect(target);
      const source = await sourceOf(file, terminal);
      const counts = { imported: 0, known: 0 };
      let lastKind: string | undefined;
      await upload(source, terminal, {
        check(value, path) {
          const line = parse(lineSchema, value, `${path}: $`, 'invalid-request');
          if (line.kind === 'event') assertJson(line.data, `${path}: $.data`);
          lastKind = line.kind;
        },
        checked() {
          if (lastKind === 'end') return;
          const fault = lastKind ? 'is cut short: its last line is not of the kind "end"' : 'is empty';
          throw new BatonError('incomplete-export', `${source.name} ${fault}`);
        },
        // Only its event says whom a correction is about, and an import must know that to apply erasures.
        goesWithNext: (value) => Object(value).kind === 'correction',
        async send(body) {
          const { imported, known } = await api.call<Imported>('POST', '/import', { body, repeatable: true });
          counts.imported += imported;
          counts.known += known;
        },
      });
      terminal.result(
        counts,
        `Imported ${counted(counts.imported, 'event')}. Known already: ${counts.known}.`,
      );
    });
};
